import { expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { byAttempt, items, world } from '../support/world.ts';

/** Short jobs, too many to fetch by name, with listings that are far behind. */
async function runShortJobs(faults) {
  const script = byAttempt(({ item }) => ({ phases: [['Running', (70 + (item % 25)) * SECOND]] }));
  const { run, azure } = world({ script, faults: { lagMs: MINUTE, ...faults } });
  const { state, attempts, createdAt, endedAt, waitingOn } = await run(items(75, { concurrency: 25 }));
  expect([state, attempts, waitingOn]).toEqual(['succeeded', 75, undefined]);
  return { ms: Date.parse(endedAt) - Date.parse(createdAt), asked: azure.requests().history };
}

it('notices the ends of short jobs sooner through Run History, and does without it at the cost of time alone', async () => {
  const [open, closed] = [
    await runShortJobs(),
    await runShortJobs({ outage: 'history', outageFromMs: 0, outageUntilMs: Infinity }),
  ];
  expect(open.ms).toBeLessThan(closed.ms - 30 * SECOND);
  expect(closed.asked ?? 0).toBeLessThan(5);
});
