import { countItems, itemAt } from '../../../src/core/batch/layout.ts';
import { propose } from '../../../src/core/results/propose.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { JOB } from '../../spec/support.ts';

export const METRIC = { name: 'loss', goal: 'minimize' };
export const HEAD = 'job: {command: python train.py, environment: "azureml:env:1"}\n';

export const batchOf = (settings) =>
  parseBatch(typeof settings === 'string' ? HEAD + settings : { job: JOB, ...settings });

export const paramsOf = (batch) => Array.from({ length: countItems(batch) }, (_, n) => itemAt(batch, n).params);

export const valuesOf = (batch) => paramsOf(batch).map((params) => Object.values(params).join(' '));

export const trialsOf = (batch) =>
  Array.from({ length: countItems(batch) }, (_, item) => ({ item, ...itemAt(batch, item), state: 'waiting' }));

export function applyProposals(batch, trials, wanted) {
  const proposals = propose(batch, trials, wanted);
  for (const { item, params } of proposals) {
    Object.assign(trials[item], params ? { params, undecided: undefined } : { state: 'stopped' });
  }
  return proposals;
}

/** Runs an adaptive search to its end, `slots` trials at a time. A trial that `score` gives nothing for fails. */
export function search(batch, score, { trials = trialsOf(batch), slots = 4 } = {}) {
  for (;;) {
    const ready = () => trials.filter(({ state, undecided }) => state === 'waiting' && !undecided);
    applyProposals(batch, trials, slots - ready().length);
    if (ready().length === 0) return trials;
    for (const trial of ready().slice(0, slots)) {
      trial.score = score(trial.params, trial.item);
      trial.state = trial.score === undefined ? 'failed' : 'succeeded';
    }
  }
}
