// A table that has more rows than its batch could run is refused before the work of reading it.
import { isTree } from '../../core/base/json.ts';
import type { Problem } from '../../core/base/problem.ts';
import { MAX_ITEMS } from '../../core/batch/batch.ts';
import { MAX_FILTERED } from '../../core/space/grid.ts';
import { invalid } from '../document/places.ts';
import { asText } from '../document/scalars.ts';
import { LINE_END } from './pieces.ts';

/** Takes a batch, settled or not. Chunks and a search that has a count make few items of any number of rows. */
export function mostRows(batch: { chunk?: unknown; search?: unknown; exclude?: unknown; jobs?: unknown }): number {
  const { chunk, search = 'grid', exclude, jobs } = batch;
  const isWholeGrid = isTree(search) ? asText(search.method) === 'grid' && !search.count : asText(search) === 'grid';
  const hasSweep = [jobs].flat().some((job) => isTree(job) && asText(job.type) === 'sweep');
  if (chunk || !isWholeGrid || hasSweep) return Infinity;
  return exclude ? MAX_FILTERED : MAX_ITEMS;
}

export const tooManyRows = (file: string, most: number): Problem =>
  invalid({
    code: 'too_many_items',
    place: file,
    message: `The table has more than ${most.toLocaleString('en')} rows, which is the most that this batch can have.`,
    remedy: 'Give each item several rows with "chunk", or split the batch.',
  });

/**
 * Counts rows by their looks, many times faster than a parser. The function that it makes takes each piece of a text,
 * and gives a number that the table's rows so far do not fall short of.
 */
export function rowCounter(): (text: string, isJson: boolean) => number {
  // Up to a hundred lines may be titles.
  let [lines, isInDoubt] = [-100, false];
  return (text, isJson) => {
    // From a quote without its partner onwards, one value may run over many lines.
    isInDoubt ||=
      !isJson && text.includes('"') && text.split(LINE_END).some((line) => line.split('"').length % 2 === 0);
    if (!isInDoubt) lines += text.match(isJson ? /^\{.*\},?$/gm : /^(?![ \t"]*#).*\w/gm)?.length ?? 0;
    // In files that were joined, every other line may be the header again.
    return isJson ? lines : lines / 2;
  };
}
