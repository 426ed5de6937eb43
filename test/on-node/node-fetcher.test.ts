import { describe, expect, it } from 'vitest';
import { fetcherContract, imageWith, startJob } from './fetcher-contract.ts';

describe('the fetcher in an image with Node', () => fetcherContract(() => imageWith({ node: process.execPath })));

it('says so when the image has neither Python nor Node', async () => {
  const { ended } = await startJob(imageWith({}), 'echo ran');
  expect(await ended).toMatchObject({ cause: 'invalid', message: expect.stringContaining('neither python3 nor node') });
});
