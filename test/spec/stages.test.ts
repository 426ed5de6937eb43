import { describe, expect, test } from 'vitest';
import { checkIn } from '../../src/batches/intake/check-and-upload.ts';
import { planBatch } from '../../src/batches/intake/plan.ts';
import { previewStage } from '../../src/core/batch/stages.ts';
import { warningsOf } from '../../src/spec/batch/warnings.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { world } from '../support/world.ts';

const job = (command, more = '') => `{command: "${command}", environment: "azureml:env:1"${more}}`;

/** The second stage begins on line 7. */
const withSecond = (...lines) =>
  [
    'retry: 2',
    'stages:',
    '  search:',
    `    job: ${job('try', ', outputs: {out: {type: uri_folder}}')}`,
    '    matrix: {lr: [0.1, 0.2]}',
    '    metric: {name: auc, goal: maximize}',
    '  second:',
    ...lines.map((line) => `    ${line}`),
  ].join('\n');

const FIT = `job: ${job('fit')}`;

describe('a batch with stages', () => {
  test('warns that rows from a stage cannot share a pack if each mounts an output of its own', () => {
    const inputs = ', inputs: {it: {type: uri_folder, path: "${{params.from.outputs.out}}"}}';
    const warnings = (more) =>
      warningsOf(parseBatch(withSecond('rows: {stage: search}', 'pack: 5', `job: ${job('fit', more)}`)));
    expect(warnings(inputs)).toEqual([expect.stringMatching(/^Stage second: .*the input "it" cannot share a job/)]);
    expect(warnings('')).toEqual([]);
  });

  test.each([
    ['a circle', [FIT, 'needs: [second]'], 9, /needs itself/],
    ['an unknown need', [FIT, 'needs: [serach]'], 9, /No stage is named "serach".*search/s],
    ['an unknown stage', [`job: ${job('fit ${{stages.nope.manifest}}')}`], 8, /No stage is named "nope"/],
    ['an unneeded stage', ['needs: []', `job: ${job('fit ${{stages.search.best.item}}')}`], 9, /does not need/],
    ['an unknown parameter', [`job: ${job('fit ${{stages.search.best.params.lrr}}')}`], 8, /best\.params\.lr\b/],
    ['an unknown output', [`job: ${job('fit ${{stages.search.best.outputs.model}}')}`], 8, /names nothing/],
    ['the output of many items', [`job: ${job('fit ${{stages.search.outputs.out}}')}`], 8, /several items/],
    [
      'a column that the rows lack',
      ['rows: {stage: search}', `job: ${job('fit ${{params.from.outputs.x}}')}`],
      9,
      /from\.outputs\.out/,
    ],
    ['rows of an unneeded stage', [FIT, 'needs: []', 'rows: {stage: search}'], 10, /does not need/],
    [
      'two comparisons',
      [FIT, 'when: stages.search.best.params.lr = 1 or stages.search.best.metric = 2'],
      9,
      /one result/,
    ],
    ['a condition on an address', [FIT, 'when: stages.search.failures = 0'], 9, /is an address/],
    ['a condition on nothing', [FIT, 'when: auc > 0.9'], 9, /Begin with a result/],
    [
      'a result in a rule',
      [FIT, 'retry: {rules: [{when: {message: "${{stages.search.best.job}}"}}]}'],
      9,
      /cannot be placed/,
    ],
    ['a key of the whole', [FIT, 'group: nightly'], 9, /Move it to the top/],
    ['a misspelt key', [FIT, 'need: [search]'], 9, /needs/],
  ])('is refused with its line for %s', (_, lines, line, words) => {
    const problem = problemOf(withSecond(...lines));
    expect(problem.place).toMatch(new RegExp(`^(line )?${line}\\b`));
    expect(`${problem.message} ${problem.remedy}`).toMatch(words);
  });

  test("is refused for a job at the top, for too many stages, and for a later stage's missing compute", async () => {
    expect(problemOf(`${withSecond(FIT)}\n${FIT}`).message).toContain('cannot have "job" at the top');
    const stages = Object.fromEntries(Array.from({ length: 51 }, (_, at) => [`s${at}`, {}]));
    expect(problemOf({ stages }).message).toContain('1 to 50');

    const w = world({ computes: { cpu: {} } });
    const batch = parseBatch(withSecond('rows: {stage: search}', `job: ${job('fit', ', compute: "azureml:gpuu"')}`));
    await expect(w.clock.run(checkIn(await w.services.connect(), batch))).rejects.toMatchObject({
      code: 'missing_compute',
      place: expect.stringMatching(/^(line )?9\b/),
    });
  });

  test('settles to itself, and its defaults still reach the stages that have none of their own', () => {
    const batch = parseBatch(
      withSecond('retry: 5', 'rows: {stage: search, top: 1}', `job: ${job('fit ${{stages.search.best.metric}}')}`),
    );
    expect(parseBatch(JSON.stringify(batch))).toEqual(batch);
    const changed = parseBatch(batch, { set: { 'retry.attempts': '4' } });
    expect(['search', 'second'].map((name) => previewStage(changed, name).retry.attempts)).toEqual([4, 5]);
  });

  test('takes --set for one stage by its path, and for every stage that has the name', () => {
    const set = { lr: '0.5', 'stages.second.job.command': 'other', compute: 'azureml:gpu' };
    const { search, second } = parseBatch(withSecond(FIT), { set }).stages;
    expect([search.matrix, second.matrix]).toEqual([{ lr: ['0.5'] }, undefined]);
    expect([search.jobs[0], second.jobs[0]]).toMatchObject([
      { command: 'try', compute: 'azureml:gpu' },
      { command: 'other', compute: 'azureml:gpu' },
    ]);
  });

  test('is planned with what cannot be known yet', () => {
    const { total, stages, items } = planBatch(
      parseBatch(withSecond('rows: {stage: search}', `job: ${job('fit ${{stages.search.best.metric}}')}`)),
    );
    expect([total, [...items].map(({ stage }) => stage)]).toEqual([3, ['search', 'search', 'second']]);
    expect(stages[1]).toMatchObject({
      needs: ['search'],
      unknown: ['the rows from search', 'stages.search.best.metric'],
    });
  });
});

test('--set still reaches a parameter that is named "stages"', () => {
  expect(parseBatch(`job: ${job('fit')}\nmatrix: {stages: [1]}`, { set: { stages: '4' } }).matrix).toEqual({
    stages: ['4'],
  });
});

function problemOf(document) {
  try {
    parseBatch(document);
  } catch (problem) {
    return problem;
  }
  throw new Error('It was accepted');
}
