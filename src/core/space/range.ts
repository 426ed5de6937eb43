/** Evenly spaced numbers, both ends included. On a log scale, `step` is a factor. */
export interface Range {
  from: number;
  to: number;
  step?: number;
  count?: number;
  scale?: 'linear' | 'log';
  integer?: boolean;
}

export const isSpaced = ({ step, count }: Range): boolean => step !== undefined || count !== undefined;

/** A list that is computed, not stored. */
export interface Sequence<T> {
  length: number;
  at(index: number): T | undefined;
}

export function rangeValues(range: Range): Sequence<string> {
  const points = rangePoints(range);
  const { length, at } = range.integer ? distinctIntegers(points) : points;
  return { length, at: (index) => String(at(index)) };
}

interface Points {
  length: number;
  at(index: number): number;
}

function rangePoints({ from, to, step, count, scale }: Range): Points {
  const isLog = scale === 'log';
  const toAxis = (value: number): number => (isLog ? Math.log(value) : value);
  const span = toAxis(to) - toAxis(from);
  const stride = count ? span / Math.max(1, count - 1) : Math.sign(span) * Math.abs(toAxis(step ?? 1));
  // Rounding away the last digits of the larger end turns 0.1 * 3 into 0.3, and -0.3 + 0.1 * 3 into 0.
  const magnitude = Math.floor(Math.log10(Math.max(Math.abs(from), Math.abs(to))));
  const decimals = Math.min(100, Math.max(0, 13 - magnitude));
  const at = (index: number): number =>
    Number(isLog ? (from * Math.exp(stride * index)).toPrecision(12) : (from + stride * index).toFixed(decimals));

  if (span === 0) return { length: 1, at };
  if (count) return { length: count, at };
  const nearest = Math.round(span / stride);
  const overshoots = (at(nearest) - to) * Math.sign(span) > 0;
  return { length: overshoots ? nearest : nearest + 1, at };
}

/** Halves go to the even number, as in Python and so in the grids that people have from Batch AI or NumPy. */
const toWhole = (value: number): number =>
  Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);

/**
 * The points, rounded, without repeats. Gaps never shrink as the values grow, so the result is every integer up to
 * the point where the gaps pass 1, and the rounded points from there on.
 */
function distinctIntegers(points: Points): Points {
  const last = points.length - 1;
  const descends = points.at(last) < points.at(0);
  const rising = (index: number): number => points.at(descends ? last - index : index);
  let [sparse, high] = [0, last];
  while (sparse < high) {
    const middle = Math.floor((sparse + high) / 2);
    if (rising(middle + 1) - rising(middle) > 1) high = middle;
    else sparse = middle + 1;
  }
  const lowest = toWhole(rising(0));
  const dense = toWhole(rising(sparse)) - lowest;
  const length = dense + points.length - sparse;
  const nth = (index: number): number => (index < dense ? lowest + index : toWhole(rising(sparse + index - dense)));
  return { length, at: (index) => nth(descends ? length - 1 - index : index) };
}
