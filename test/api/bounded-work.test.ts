// Awkward inputs cost what they should. The work is counted, in lexemes, parses, threads and searches, and never timed.
import { Worker } from 'node:worker_threads';
import { RE2JS } from 're2js';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import * as yaml from 'yaml';
import { MINUTE } from '../../src/core/base/time.ts';
import { contextsIn, WORD_ONLY } from '../../src/core/job/shell-parser.ts';
import { allMatches, SEARCH_LIMITS } from '../../src/core/results/all-matches.ts';
import * as programs from '../../src/core/results/regex-program.ts';
import { batchSchema } from '../../src/spec/batch/batch-schema.ts';
import { parseText } from '../../src/spec/document/document.ts';
import { refuseAtFirstLook } from '../../src/spec/document/first-look.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { answerOf, readSent } from '../../src/spec/read-sent.ts';
import { compileAside } from '../../src/support/compile-aside.ts';
import { LOSS, lab } from '../engine/results/support.ts';
import { scripts } from '../support/doubles/azure.ts';
import { items, JOB } from '../support/world.ts';

afterEach(() => vi.restoreAllMocks());

function countThreads() {
  const started = vi.fn();
  process.on('worker', started);
  onTestFinished(() => void process.off('worker', started));
  return started;
}

const VALUES = `${'1,'.repeat(1_990_000)}1`;
const TOO_LARGE = expect.objectContaining({ code: 'too_large' });

test.each([
  ['two million values in JSON', `{"matrix": {"n": [${VALUES}]}}`],
  ['two million values in YAML', `matrix:\n  n: [${VALUES}]`],
  ['brackets', '['.repeat(3_900_000)],
  ['brackets under a key', `a: ${'[{'.repeat(1_900_000)}`],
])('a text of %s is refused with no parser and no thread', async (_, text) => {
  const [threads, parser] = [countThreads(), vi.spyOn(yaml.Parser.prototype, 'next')];
  expect(() => refuseAtFirstLook(text, undefined, 20_000)).toThrow(TOO_LARGE);
  expect(() => parseText(text)).toThrow(TOO_LARGE);
  await expect(readSent('start', text)).rejects.toEqual(TOO_LARGE);
  expect(parser).not.toHaveBeenCalled();
  expect(threads).not.toHaveBeenCalled();
});

test('a search may draw on two million values, as it could in release 0.1.0', () => {
  expect(() => refuseAtFirstLook(`search: {method: random, count: 3}\nmatrix:\n  n: [${VALUES}]`)).not.toThrow();
});

test.each([
  ['quotes', (text) => `a: "${text}"`],
  ['a block', (text) => `a: |-\n  ${text}`],
  ['plain text', (text) => `a: ${text}`],
])('commas and brackets in %s are only text', (_, write) => {
  const text = `echo ${'['.repeat(300)}${VALUES}`;
  expect(parseText(write(text)).a === text).toBe(true);
});

test('a short body goes to a thread if its regex has long repeats, or it sets many bracketed values', async () => {
  const threads = countThreads();
  const start = (regex) => readSent('start', JSON.stringify({ job: JOB, metric: { ...LOSS, regex } }));
  await start('loss=(\\d{1,3})');
  await new Promise(setImmediate);
  expect(threads).not.toHaveBeenCalled();
  await start('a{1000}'.repeat(2));
  const set = Object.fromEntries(Array.from({ length: 400 }, (_, n) => [`job.environment_variables.V${n}`, '[a]']));
  await readSent('withSet', parseBatch({ job: JOB }), set);
  expect(threads).toHaveBeenCalledTimes(2);
});

test('a regex with long repeats is compiled once, in a thread, and then searches as any other', async () => {
  const [threads, compiles] = [countThreads(), vi.spyOn(RE2JS, 'compile')];
  const regex = `(?i)${'a{1000}'.repeat(10)}=([0-9]+)`;
  await Promise.all([regex, regex, 'loss=(\\d{1,3})'].map(compileAside));
  const found = [];
  Array.from(allMatches(`${'aA'.repeat(5000)}=42`, regex, (match) => found.push(match)));
  expect([found, threads.mock.calls.length, compiles.mock.calls.length]).toEqual([['42'], 1, 0]);
});

test('the batch is checked no more often for many bracketed values of `set` than for one', () => {
  const checksFor = (length) => {
    const check = vi.spyOn(batchSchema, 'safeParse').mockClear();
    const set = Object.fromEntries(Array.from({ length }, (_, n) => [`job.environment_variables.V${n}`, '[a]']));
    expect(Object.values(parseBatch({ job: JOB }, { set }).jobs[0].environment_variables)).toEqual(Object.values(set));
    return check.mock.calls.length;
  };
  expect(checksFor(100)).toBe(checksFor(1));
});

test('a later key of `set` wins over a bracketed one that is kept as text', () => {
  const { jobs } = parseBatch({ job: JOB }, { set: { 'tags.a': '[x]', 'job.tags': '{a: y}', 'job.tags.b': '[z]' } });
  expect(jobs[0].tags).toEqual({ a: 'y', b: '[z]' });
});

// Parsing all of the first command would take the better part of an hour.
test('a command of a million nested `$(` is given up on, and many side by side are read in full', () => {
  expect(contextsIn(`${'$('.repeat(1_000_000)}VALUE`, /VALUE/g)).toEqual([WORD_ONLY]);
  expect(contextsIn(`echo ${'$(a) '.repeat(1500)}VALUE`, /VALUE/g)).toMatchObject([{ takes: 'anything' }]);
});

test('a regex is compiled once for many searches', () => {
  const compile = vi.spyOn(RE2JS, 'compile');
  for (const text of ['a', 'b']) [...allMatches(text, 'once{3}', () => {})];
  expect(compile).toHaveBeenCalledTimes(1);
});

test('a log that is too much work to search is not searched at every poll', async () => {
  const { steps } = SEARCH_LIMITS;
  SEARCH_LIMITS.steps = 0;
  onTestFinished(() => void Object.assign(SEARCH_LIMITS, { steps }));
  const searches = vi.spyOn(programs, 'programOf');
  const { run } = lab(() => ({ ...scripts.completes(60 * MINUTE), log: 'loss=1\n'.repeat(200_000) }));
  await run(items(1, { metric: { ...LOSS, regex: 'loss=(\\S+)' }, early_stopping: { type: 'median_stopping' } }));
  // The log passes the limit within the first few of over a hundred polls.
  expect(searches).toHaveBeenCalled();
  expect(searches.mock.calls.length).toBeLessThan(15);
});

test.each([
  ['runs out of memory', 'for (const all = []; ; ) all.push({ all })', TOO_LARGE],
  ['throws', 'throw new Error("fault")', expect.objectContaining({ message: 'fault' })],
  ['exits', 'process.exit(3)', expect.objectContaining({ message: expect.stringContaining('code 3') })],
])('a thread that %s gives an error, and no endless wait', async (_, program, error) => {
  const thread = new Worker(program, { eval: true, execArgv: [], resourceLimits: { maxOldGenerationSizeMb: 16 } });
  await expect(answerOf(thread)).rejects.toEqual(error);
});
