import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { runSweeper } from '../../src/batches/sweeper.ts';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { LEVELS, logLine } from '../../src/engine/log.ts';
import { scripts } from '../support/doubles/azure.ts';
import { byAttempt, items, JOB, world } from '../support/world.ts';

function loggingWorld(options) {
  const lines = [];
  return { ...world({ ...options, host: { log: (_level, line) => lines.push(line) } }), lines };
}

it("tells each attempt's story under its batch, item and job, and nothing of its values", async () => {
  const script = byAttempt(({ item, attempt }) => (item === 1 && attempt === 1 ? scripts.exits(1) : undefined));
  const { run, clock, lines } = loggingWorld({ script });
  const job = { ...JOB, environment_variables: { DATABASE: 'for-no-reader' } };
  const { id } = await run({ job, matrix: { n: ['for-no-reader', 'nor-this'] } });
  await clock.advance(MINUTE);

  const entries = lines.map((line) => JSON.parse(line));
  const ended = entries.filter(({ event, item }) => event === 'attempt.ended' && item === 1);
  expect(ended).toMatchObject([
    { batch: id, attempt: 1, job: `${id}-1-1`, status: 'Failed', cause: 'program' },
    { batch: id, attempt: 2, job: `${id}-1-2`, status: 'Completed' },
  ]);
  const changed = entries.filter(({ event }) => event === 'job.changed');
  expect(new Set(changed.map(({ job }) => job))).toEqual(new Set([`${id}-0-1`, `${id}-1-1`, `${id}-1-2`]));
  expect(new Set(changed.map(({ job, status }) => job + status)).size).toBe(changed.length);
  expect(entries.at(-1)).toEqual({ event: 'batch.finished', batch: id, state: 'succeeded' });
  expect(lines.join()).not.toMatch(/for-no-reader|nor-this/);
});

it('says that a batch is silent only once it has missed its heartbeat', async () => {
  const { start, clock, services, orchestrations } = world({ script: () => scripts.completes(5 * HOUR) });
  const entries = [];
  const watch = () => clock.run(runSweeper({ ...services, orchestrations, log: (entry) => entries.push(entry) }));
  const batch = await start(items(1));
  await clock.advance(HOUR);
  await watch();
  expect(entries).toEqual([]);

  await clock.run(orchestrations.terminate(`${batch}.1`));
  await clock.advance(HOUR);
  await watch();
  expect(entries).toEqual([
    { event: 'batch.silent', batch },
    { event: 'batch.driven', batch },
  ]);
});

it('has each of its events in the manual', () => {
  const listed = readFileSync('docs/operating/deploying.md', 'utf8').match(/(?<=^\| `)[a-z]+\.[a-z]+(?=`)/gm);
  expect(listed.sort()).toEqual(Object.keys(LEVELS).sort());
});

it('keeps an entry to one line of JSON, without signatures', () => {
  const line = logLine({ message: 'GET https://a/b?sig=abcdefgh1234\n"refused"', event: 'task.troubled' });
  expect(line).toBe('{"event":"task.troubled","message":"GET https://a/b?sig=***\\n\\"refused\\""}');
});
