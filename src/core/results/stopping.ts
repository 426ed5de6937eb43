// Azure ML's early termination policies: https://learn.microsoft.com/azure/machine-learning/how-to-tune-hyperparameters
import type { EarlyStopping, Metric } from '../batch/metric.ts';
import type { Mark } from '../state/measures.ts';

/**
 * Evaluations after the first hundred are spaced ever further apart, so that a curve stays small however much a job
 * logs.
 */
const DENSE = { evaluations: 100, growth: 1.05 };

export interface Contender {
  item: number;
  marks: Mark[];
  /** A job that is `stopped` was stopped at its last mark. */
  state: 'running' | 'stopped' | 'finished';
}

/** The intervals at which the policy applies. Azure's SDK sends an `evaluation_interval` of 0 when none is given. */
export function* evaluations({ evaluation_interval, delay_evaluation = 0 }: EarlyStopping): Generator<number, never> {
  const every = evaluation_interval || 1;
  const roundUp = (interval: number): number => Math.ceil(interval / every) * every;
  for (let interval = roundUp(Math.max(1, delay_evaluation)), count = 1; ; count++) {
    yield interval;
    interval = roundUp(count < DENSE.evaluations ? interval + 1 : interval * DENSE.growth);
  }
}

export const toScore = (value: number, { goal }: Pick<Metric, 'goal'>): number =>
  goal === 'minimize' ? value : -value;

export function marksOf(policy: EarlyStopping, metric: Pick<Metric, 'goal'>, values: number[]): Mark[] {
  const marks: Mark[] = [];
  const due = evaluations(policy);
  const kept = (score: number): number | null => (Number.isFinite(score) ? Number(score.toPrecision(9)) : null);
  let [next, best, sum] = [due.next().value, Number.POSITIVE_INFINITY, 0];
  for (const [at, value] of values.entries()) {
    const score = toScore(value, metric);
    if (Number.isFinite(score)) best = Math.min(best, score);
    sum += score;
    if (at + 1 < next) continue;
    next = due.next().value;
    const own = policy.type === 'truncation_selection' ? score : best;
    marks.push([kept(own), kept(policy.type === 'median_stopping' ? sum / (at + 1) : own)]);
  }
  return marks;
}

/** The running jobs to stop, each judged at its latest evaluation against the jobs that got as far. */
export function laggards(policy: EarlyStopping, contenders: Contender[]): number[] {
  const limits = new Map<number, number>();
  return contenders.flatMap(({ item, marks, state }) => {
    const at = marks.length - 1;
    if (state !== 'running' || at < 0) return [];
    const limit = limits.get(at) ?? limitOf(policy, fieldAt(policy, contenders, at));
    limits.set(at, limit);
    return (marks[at]?.[0] ?? Number.POSITIVE_INFINITY) > limit ? [item] : [];
  });
}

/**
 * The scores at one evaluation, best first. A job that was stopped at this very evaluation still counts, or each poll
 * would cut the field again.
 */
function fieldAt(policy: EarlyStopping, contenders: Contender[], at: number): number[] {
  const onlyLive = policy.type === 'truncation_selection' && policy.exclude_finished_jobs;
  return contenders
    .filter(({ marks }) => marks.length > at)
    .filter(({ state, marks }) => !onlyLive || state === 'running' || (state === 'stopped' && marks.length === at + 1))
    .map(({ marks }) => marks[at]?.[1] ?? Number.POSITIVE_INFINITY)
    .sort((a, b) => a - b || 0);
}

/** The worst score that may go on. */
function limitOf(policy: EarlyStopping, field: number[]): number {
  const at = (index: number): number => field[index] ?? Number.POSITIVE_INFINITY;
  switch (policy.type) {
    case 'bandit': {
      const { slack_factor: factor, slack_amount: amount = 0 } = policy;
      if (!factor) return at(0) + amount;
      // With a factor of 0.2, an accuracy of 0.8 admits 0.8 / 1.2, and a loss of 0.5 admits 0.5 * 1.2.
      return at(0) < 0 ? at(0) / (1 + factor) : at(0) * (1 + factor);
    }
    case 'median_stopping':
      return (at((field.length - 1) >> 1) + at(field.length >> 1)) / 2;
    case 'truncation_selection':
      return at(field.length - 1 - Math.floor((field.length * policy.truncation_percentage) / 100));
  }
}
