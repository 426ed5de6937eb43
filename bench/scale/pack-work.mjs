// The work of the benchmarks of packs, and what ideal workers would make of it.
import { seededRandom } from '../../dist/src/core/base/random.js';
import { failures } from '../../dist/test/support/doubles/azure.js';

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const ATTEMPTS = 3;

/** How long a job takes to start on a warm node. This is an assumption: Azure publishes no figure. */
export const START_MS = 60 * SECOND;

const LENGTHS = {
  '10 s': () => 10 * SECOND,
  // Pareto with shape 1.2 from 10 seconds, cut off at an hour. Its mean is about 41 seconds.
  'heavy-tailed': (draw) => Math.min((10 * SECOND) / (1 - draw) ** (1 / 1.2), HOUR),
  '10 to 60 min': (draw) => (10 + 50 * draw) * MINUTE,
};

/** An item's length follows from its number, and its failing from its attempt, so all contenders get the same work. */
function fateOf({ lengths, failing = 0, seed = 0 }, item, attempt) {
  const draw = (n) => seededRandom((seed * 2 ** 20 + item) * 16 + n)();
  return { ms: Math.round(LENGTHS[lengths](draw(0))), fails: draw(attempt) < failing };
}

/** How long each next node lasts, when this share of nodes is preempted each hour. */
function lifetimes({ preempted, seed = 0 }) {
  const random = seededRandom(seed + 1);
  return () => (preempted ? Math.round((HOUR * Math.log(1 - random())) / Math.log(1 - preempted)) : Infinity);
}

/** The script of the simulated workspace. `onRun` is told of each run of an item. */
export function playwright(work, onRun = () => {}) {
  const nextLifeMs = lifetimes(work);
  const life = (ms, end) => ({
    phases: [
      ['Starting', START_MS],
      ['Running', ms],
    ],
    end,
  });
  return ({ variables, pack }) => {
    if (!variables.AMLHERD_ITEM) return life(nextLifeMs(), failures.preempted);
    const item = Number(variables.AMLHERD_ITEM);
    onRun(item);
    const { ms, fails } = fateOf(work, item, Number(variables.AMLHERD_ATTEMPT));
    const lifeMs = pack ? Infinity : nextLifeMs();
    return lifeMs < ms ? life(lifeMs, failures.preempted) : life(ms, fails ? failures.programExit(1) : 'Completed');
  };
}

/**
 * Workers that start once, take items from one queue with no delay, and leave when it is empty. A preempted one starts
 * again. A retry goes to the front. Gives when the last ends, the node time that they held, and the work in all.
 */
export function idealWorkers(work, { count, nodes, lanes = 1 }) {
  const nextLifeMs = lifetimes(work);
  const workers = Array.from({ length: nodes * lanes }, (_, at) => ({
    node: Math.floor(at / lanes),
    freeAt: START_MS,
    diesAt: START_MS + nextLifeMs(),
  }));
  let workMs = 0;
  for (let item = 0; item < count; item++) {
    const worker = workers.reduce((a, b) => (b.freeAt < a.freeAt ? b : a));
    for (let attempt = 1; attempt <= ATTEMPTS; ) {
      const { ms, fails } = fateOf(work, item, attempt);
      if (worker.freeAt + ms > worker.diesAt) {
        worker.freeAt = worker.diesAt + START_MS;
        worker.diesAt = worker.freeAt + nextLifeMs();
        continue;
      }
      worker.freeAt += ms;
      workMs += ms;
      attempt = fails ? attempt + 1 : Infinity;
    }
  }
  const leftAt = Array(nodes).fill(0);
  for (const { node, freeAt } of workers) leftAt[node] = Math.max(leftAt[node], freeAt);
  return { ms: Math.max(...leftAt), nodeMs: leftAt.reduce((a, b) => a + b), workMs };
}
