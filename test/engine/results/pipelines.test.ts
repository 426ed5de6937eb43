import { expect, it } from 'vitest';
import { stepRunsOf } from '../../../src/azureml/results/step-runs.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { JOB, world } from '../../support/world.ts';
import { LOSS } from './support.ts';

const STEP = { command: 'python step.py', environment: 'azureml:env:1' };
const PIPELINE = {
  type: 'pipeline',
  settings: { default_compute: 'azureml:cpu' },
  jobs: {
    train: { ...STEP, display_name: 'Train it' },
    check: { type: 'pipeline', component: { type: 'pipeline', jobs: { score: STEP } } },
  },
};

/** Runs the pipeline for three values of `k`. Its two steps do what `train` and `score` say. */
function ranked(metric, { train = () => ({}), score = () => ({}), ...script }) {
  const { run } = world({
    script: ({ body }) => {
      const k = Number(body.inputs.k.value);
      return {
        ...scripts.completes(1000),
        ...script,
        steps: { 'Train it': train(k), check: { steps: { score: score(k) } } },
      };
    },
  });
  return run({ job: PIPELINE, matrix: { k: [5, 2, 7] }, metric: { ...LOSS, ...metric } });
}

const logs = (k) => ({ metrics: { loss: [100, k] } });
const logsAnother = (k) => ({ metrics: { loss: -k } });
const values = ({ items }) => items.map(({ metric }) => metric);

it('ranks pipelines by what a nested step logs to MLflow, however late', async () => {
  const summary = await ranked({}, { score: logs, metricsLagMs: 20_000 });
  expect([values(summary), summary.best.item]).toEqual([[5, 2, 7], 1]);
});

it("ranks pipelines by a step's log, and never by Azure's log of the pipeline", async () => {
  const summary = await ranked(
    { regex: '\\d+' },
    { train: (k) => ({ log: `loss ${k}\n` }), log: 'Submitting 2 runs\n' },
  );
  expect(values(summary)).toEqual([5, 2, 7]);
});

it('picks no step when several have the metric, and says which they are', async () => {
  const summary = await ranked({}, { train: logsAnother, score: logs });
  expect(values(summary)).toEqual([null, null, null]);
  expect(summary.unranked.example).toContain('Several steps have loss: train, check/score. Choose one with "step"');
});

it.each([
  ['train', [-5, -2, -7]],
  ['check/score', [5, 2, 7]],
  ['score', [5, 2, 7]],
  ['check', [5, 2, 7]],
])('reads the step that is named %s', async (step, expected) => {
  expect(values(await ranked({ step }, { train: logsAnother, score: logs }))).toEqual(expected);
});

it('says what the steps did log, when none has the metric', async () => {
  const { items } = await ranked({}, { score: () => ({ metrics: { val_loss: 1 } }) });
  expect(items[0].noMetric).toContain('In check/score: The job logged no loss to MLflow. It logged: val_loss.');
});

it('refuses a step that the file does not have, unless a registered component may hold it', () => {
  const read = (job, step) => () => parseBatch({ job, metric: { ...LOSS, step } });
  expect(read(PIPELINE, 'scor')).toThrow(expect.objectContaining({ remedy: 'Did you mean "score"?' }));
  expect(read(JOB, 'score')).toThrow('Only a pipeline has steps');
  expect(read({ type: 'pipeline', component: 'azureml:flow:1' }, 'score')).not.toThrow();
});

it('follows a reused step to the run that it reused, and takes no other child for a step', async () => {
  const step = { runId: 'b', displayName: 'fit', runType: 'azureml.StepRun', status: 'Completed' };
  const children = { p: [{ ...step, properties: { 'azureml.reusedrunid': 'a' } }], a: [{ runId: 'nested-by-mlflow' }] };
  expect(await stepRunsOf(async (job) => children[job] ?? [], 'p', {})).toEqual([
    { name: 'fit', job: 'a', status: 'Completed' },
  ]);
});
