// A launcher or a fetcher is part of a job's body. If a byte of one changes, a batch in flight repeats its PUT with
// another body, and `reuse` no longer knows the jobs that ran before. Change a digest here only with that in mind.
import { createHash } from 'node:crypto';
import { expect, it } from 'vitest';
import NODE_FETCHER from '#on-node/fetcher.cjs';
import PYTHON_FETCHER from '#on-node/fetcher.py';
import { CANNOT, DOWN, WRONG } from '../../src/core/batch/secrets.ts';
import { FRAMEWORKS } from '../../src/core/job/cluster/frameworks/index.ts';
import { launcher } from '../../src/core/job/cluster/launcher.ts';

const digest = (text) => createHash('sha256').update(text).digest('hex').slice(0, 16);

it.each([
  ['dask', '9b802231ffacd138'],
  ['horovod', '31bb7156bc505a78'],
  ['pytorch', 'd26c356b356fdc6c'],
  ['ray', 'c3b14d8eeeb90d5a'],
  ['tensorflow', '0a2f9b0debcec6ac'],
])('the launcher for %s is what 0.1.0 sent', (name, released) => {
  expect(digest(launcher(FRAMEWORKS[name].python))).toBe(released);
});

it.each([
  ['Python', 'ec3ad6ec8f6d95fa', PYTHON_FETCHER],
  ['Node', '3fada526d3b2ec3f', NODE_FETCHER],
])('the fetcher in %s is what 0.1.0 sent, and fails in the words that amlherd reads', (_, released, text) => {
  expect(digest(text)).toBe(released);
  for (const word of [CANNOT, `${WRONG}, `, `${DOWN}, `]) expect(text).toContain(word);
});
