import { expect, test } from 'vitest';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { JOB } from '../support/world.ts';
import { service } from './support.ts';

test.each([undefined, 'night-1'])("a mistyped list in a template's set is warned of, with the key %s", async (key) => {
  const { post, services } = service();
  const batch = parseBatch({ job: JOB, matrix: { lr: [1] } });
  await services.ledger.templates.create('train', { name: 'train', publishedAt: '2030-01-01T00:00:00.000Z', batch });
  const { body } = await post({ key, template: 'train', set: { lr: '[0.1,0.2' } });
  expect(body.warnings).toEqual([expect.stringContaining('no valid list')]);
  const { body: listed } = await post({ template: 'train', set: { lr: [0.1, 0.2] } });
  expect(listed).toHaveProperty('id');
  expect(listed).not.toHaveProperty('warnings');
});
