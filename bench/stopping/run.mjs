// What halving and each stopping policy save, and what they cost, beside running everything.
// See docs/reference/results.md.
//   npm run build && node bench/stopping/run.mjs
import { seededRandom } from '../../dist/src/core/base/random.js';
import { countItems, itemAt } from '../../dist/src/core/batch/layout.js';
import { propose } from '../../dist/src/core/results/propose.js';
import { laggards, marksOf } from '../../dist/src/core/results/stopping.js';
import { normalQuantile } from '../../dist/src/core/space/distribution.js';

const [SEEDS, CONFIGURATIONS, EPOCHS, AT_ONCE] = [100, 81, 81, 8];
const METRIC = { goal: 'minimize' };
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Losses that fall from 1 towards a floor by a power law. Floor and pace are unrelated, so slow starters can win. */
function learningCurves(seed) {
  const random = seededRandom(seed);
  return Array.from({ length: CONFIGURATIONS }, () => {
    const [floor, pace] = [0.1 + 0.5 * random(), 0.4 + 0.8 * random()];
    const at = (epoch) => floor + (1 - floor) * (epoch + 1) ** -pace + 0.01 * normalQuantile(random());
    return Array.from({ length: EPOCHS }, (_, step) => at(step + 1));
  });
}

/** Each running job does one epoch between looks. Gives the epochs spent, and the configurations that ran to the end. */
function withStopping(policy, curves) {
  const jobs = [];
  const running = () => jobs.filter(({ state }) => state === 'running');
  while (jobs.length < curves.length || running().length > 0) {
    while (jobs.length < curves.length && running().length < AT_ONCE) {
      jobs.push({ item: jobs.length, epochs: 0, state: 'running' });
    }
    for (const job of running()) {
      job.marks = marksOf(policy, METRIC, curves[job.item].slice(0, ++job.epochs));
      if (job.epochs === EPOCHS) job.state = 'finished';
    }
    for (const item of laggards(policy, jobs)) jobs[item].state = 'stopped';
  }
  const finished = jobs.filter(({ state }) => state === 'finished').map(({ item }) => item);
  return { epochs: sum(jobs.map(({ epochs }) => epochs)), finished };
}

/** A promoted configuration starts again from its first epoch. */
function withHalving(min, curves) {
  const search = { method: 'halving', count: CONFIGURATIONS, seed: 0, resource: 'epochs', min, max: EPOCHS, rate: 3 };
  const batch = { jobs: [{}], matrix: { n: [...curves.keys()].map(String) }, search };
  const trials = Array.from({ length: countItems(batch) }, (_, item) => ({
    item,
    ...itemAt(batch, item),
    state: 'waiting',
  }));
  for (let rung = trials.filter(({ undecided }) => !undecided); rung.length > 0; ) {
    for (const { item, params } of rung) {
      trials[item] = { item, params, state: 'succeeded', score: curves[params.n][params.epochs - 1] };
    }
    rung = propose(batch, trials, Infinity);
  }
  const finished = trials.filter(({ params }) => Number(params.epochs) === EPOCHS).map(({ params }) => params.n);
  return { epochs: sum(trials.map(({ params }) => Number(params.epochs))), finished };
}

const policy = (settings) => (curves) => withStopping({ delay_evaluation: 5, ...settings }, curves);
const METHODS = {
  'Run everything': policy({ type: 'median_stopping', delay_evaluation: EPOCHS }),
  'Median stopping': policy({ type: 'median_stopping' }),
  'Bandit, `slack_factor: 0.5`': policy({ type: 'bandit', slack_factor: 0.5 }),
  'Bandit, `slack_factor: 0.1`': policy({ type: 'bandit', slack_factor: 0.1 }),
  'Truncation, 20%': policy({ type: 'truncation_selection', truncation_percentage: 20 }),
  'Halving from 9 epochs': (curves) => withHalving(9, curves),
  'Halving from 1 epoch': (curves) => withHalving(1, curves),
  'For comparison: run only 8 at random': () => ({ epochs: 8 * EPOCHS, finished: [...Array(8).keys()] }),
};

console.log(
  '| Method | Compute saved | Mean regret | Worst regret | Found the best |\n| --- | --- | --- | --- | --- |',
);
for (const [name, method] of Object.entries(METHODS)) {
  const runs = Array.from({ length: SEEDS }, (_, seed) => {
    const curves = learningCurves(seed);
    const best = (numbers) => Math.min(...numbers.map((number) => curves[number].at(-1)));
    const { epochs, finished } = method(curves);
    return { saved: 1 - epochs / (CONFIGURATIONS * EPOCHS), regret: best(finished) - best([...curves.keys()]) };
  });
  const regrets = runs.map(({ regret }) => regret);
  const cells = [
    `${Math.round((100 * sum(runs.map(({ saved }) => saved))) / SEEDS)}%`,
    (sum(regrets) / SEEDS).toFixed(4),
    Math.max(...regrets).toFixed(4),
    `${regrets.filter((regret) => regret === 0).length} of ${SEEDS}`,
  ];
  console.log(`| ${[name, ...cells].join(' | ')} |`);
}
