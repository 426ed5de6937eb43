// Compares the search methods on two standard functions. See docs/reference/search.md.
//   npm run build && node bench/methods/run.mjs [--python PYTHON_WITH_OPTUNA] [--from FIRST_SEED]
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { itemAt } from '../../dist/src/core/batch/layout.js';
import { propose } from '../../dist/src/core/results/propose.js';
import { FUNCTIONS } from './functions.mjs';

const [SEEDS, TRIALS, AT_ONCE] = [20, 100, 4];
const { values } = parseArgs({ options: { python: { type: 'string' }, from: { type: 'string', default: '0' } } });
const seeds = Array.from({ length: SEEDS }, (_, at) => Number(values.from) + at);

/** The points that a method tries. The oldest running trial is always the next to end. */
function ours(method, { bounds, value }, seed) {
  const matrix = Object.fromEntries(bounds.map(([from, to], at) => [`x${at}`, { from, to }]));
  const batch = { jobs: [{}], matrix, search: { method, count: TRIALS, seed } };
  const trials = Array.from({ length: TRIALS }, (_, item) => ({ item, ...itemAt(batch, item), state: 'waiting' }));
  const pointOf = ({ params }) => Object.values(params).map(Number);
  for (const [item, trial] of trials.entries()) {
    const ended = trials[item - AT_ONCE];
    if (ended) Object.assign(ended, { state: 'succeeded', score: value(pointOf(ended)) });
    if (trial.undecided) Object.assign(trial, propose(batch, trials, 1)[0], { undecided: undefined });
    trial.state = 'active';
  }
  return trials.map(pointOf);
}

function optuna(name, options) {
  const script = fileURLToPath(new URL('optuna_tpe.py', import.meta.url));
  const task = { name, ...FUNCTIONS[name], seeds, trials: TRIALS, at_once: AT_ONCE, options };
  return JSON.parse(execFileSync(values.python, [script], { input: JSON.stringify(task) }));
}

/** For each seed, the points tried. */
const METHODS = {
  ...Object.fromEntries(
    ['random', 'sobol', 'bayesian'].map((method) => [
      method,
      (name) => seeds.map((seed) => ours(method, FUNCTIONS[name], seed)),
    ]),
  ),
  ...(values.python && {
    'Optuna TPE': (name) => optuna(name, {}),
    'Optuna TPE, multivariate, constant liar': (name) => optuna(name, { multivariate: true, constant_liar: true }),
  }),
};

function medianRegret(runs, { value, minimum }) {
  const regrets = runs.map((points) => Math.min(...points.map(value)) - minimum).sort((a, b) => a - b);
  return (regrets[SEEDS / 2 - 1] + regrets[SEEDS / 2]) / 2;
}

for (const name of Object.keys(FUNCTIONS)) {
  const regrets = Object.entries(METHODS).map(([method, run]) => [method, medianRegret(run(name), FUNCTIONS[name])]);
  console.log(`${name}: median regret`);
  for (const [method, regret] of regrets) console.log(`  ${regret.toPrecision(3).padEnd(10)}${method}`);
  const { bayesian, random, 'Optuna TPE': theirs = Infinity } = Object.fromEntries(regrets);
  if (bayesian <= Math.min(random / 2, theirs * 1.1)) continue;
  console.log("  The Bayesian search must reach half of random's regret, and 1.1 times Optuna's.");
  process.exitCode = 1;
}
