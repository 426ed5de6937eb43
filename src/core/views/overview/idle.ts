// The long stretches in which no item had a job, such as the night before a retry. Charts of time leave them out.
import { sum } from '../../base/objects.ts';
import { MINUTE } from '../../base/time.ts';
import type { Item } from '../../state/item.ts';

export interface Period {
  from: number;
  to: number;
}

const SHORTEST_MS = 2 * MINUTE;
const MOST = 10;

const lengthOf = ({ from, to }: Period): number => to - from;

/** Those that lasted half as long as all the work or more, and so would crowd it out. Earliest first. */
export function idleIn(items: Item[], whole: Period): Period[] {
  const attempts = items.flatMap((item) => item.attempts);
  const inOrder = (times: number[]): Float64Array =>
    new Float64Array(times.map((at) => Math.max(whole.from, Math.min(whole.to, at)))).sort();
  const starts = inOrder([...attempts.map(({ recordedAt }) => recordedAt), whole.to]);
  const ends = inOrder([whole.from, ...attempts.map(({ end }) => end?.at ?? whole.to)]);
  // Once as many have ended as have begun, none is live until the next begins.
  const gaps: Period[] = [];
  starts.forEach((to, begun) => {
    const from = ends[begun] ?? to;
    if (from < to) gaps.push({ from, to });
  });
  const workMs = lengthOf(whole) - sum(gaps, lengthOf);
  return gaps
    .filter((gap) => workMs > 0 && lengthOf(gap) >= Math.max(SHORTEST_MS, workMs / 2))
    .sort((a, b) => lengthOf(b) - lengthOf(a))
    .slice(0, MOST)
    .sort((a, b) => a.from - b.from);
}

/** What a clock that stood still while the batch was idle would show at the time `at`. */
export const busyTime = (idle: Period[], at: number): number =>
  at - sum(idle, ({ from, to }) => Math.max(0, Math.min(at, to) - from));

/** The first time at which that clock showed `busy`. */
export const realTime = (idle: Period[], busy: number): number =>
  idle.reduce((at, gap) => (at > gap.from ? at + lengthOf(gap) : at), busy);
