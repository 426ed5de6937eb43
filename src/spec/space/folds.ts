// A point of a search runs on every value of the parameters in `mean_over`, so those values must be countable.

import { mapValues } from '../../core/base/objects.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { isSampled } from '../../core/batch/layout.ts';
import { isSpaced, type Range } from '../../core/space/range.ts';
import type { Dimension } from '../../core/space/space.ts';

/** A range with no step, between two whole numbers. */
export const isWholeRange = (each: Dimension): each is Range =>
  'from' in each && !isSpaced(each) && each.scale !== 'log' && [each.from, each.to].every(Number.isSafeInteger);

export const isFold = ({ metric }: Batch, name: string): boolean => metric?.mean_over?.includes(name) ?? false;

/**
 * A search would take `{from: 0, to: 4}` for every number between. The range is marked here, and not where items are
 * numbered, because a stored batch makes its pages late and must keep the items that it began with.
 */
export function withWholeFolds(batch: Batch): Batch {
  if (!batch.matrix || Array.isArray(batch.matrix) || !isSampled(batch)) return batch;
  const matrix = mapValues(batch.matrix, (each, name) =>
    isFold(batch, name) && isWholeRange(each) ? { ...each, integer: true } : each,
  );
  return { ...batch, matrix };
}
