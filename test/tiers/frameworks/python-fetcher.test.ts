import { delimiter, join } from 'node:path';
import { describe } from 'vitest';
import { fetcherContract, imageWith } from '../../on-node/fetcher-contract.ts';
import { pathWith } from '../../support/conda.ts';

describe.each(['3.6', '3.13'])('the fetcher in an image with Python %s', (version) => {
  fetcherContract(() => imageWith({ python3: join(pathWith(`python=${version}`).split(delimiter)[0], 'python3') }));
});
