// The columns of a list of results: choosing among them, and shortening their values.

import { Problem } from '../../core/base/problem.ts';
import { suggest } from '../../spec/document/suggest.ts';
import { fit, lengthOf } from './text.ts';

/** The values of a `long` column may be shortened in a table. */
export type Column<T> = [heading: string, cell: (row: T) => string, kind?: 'long'];

export const present = <T>(columns: (Column<T> | false | undefined)[]): Column<T>[] =>
  columns.filter((column) => !!column);

export const field = <T>(heading: string, value: (row: T) => unknown): Column<T> => [
  heading,
  (row) => String(value(row) ?? ''),
];

/** The columns with these headings, in that order and with their values whole. An earlier list has the first say. */
export function chooseColumns<T>(headings: string[], ...lists: Column<T>[][]): Column<T>[] {
  return headings.map((wanted) => {
    for (const columns of lists) {
      const found =
        columns.find(([heading]) => heading === wanted) ??
        columns.find(([heading]) => heading.toLowerCase() === wanted.toLowerCase());
      if (found) return [found[0], found[1]];
    }
    throw new Problem('invalid', {
      code: 'unknown_name',
      place: '--columns',
      message: `No column is named ${JSON.stringify(wanted)}.`,
      remedy: suggest(wanted, lists.at(-1)?.map(([heading]) => heading) ?? []),
    });
  });
}

/** One list for the rows of several stages. A row is blank under the headings that its stage lacks. */
export function joinColumns<T extends { stage?: string | undefined }>(
  lists: [stage: string | undefined, Column<T>[]][],
): Column<T>[] {
  if (lists.length < 2) return lists[0]?.[1] ?? [];
  const cells = new Map(
    lists.map(([stage, columns]) => [stage, new Map(columns.map(([heading, cell]) => [heading, cell]))]),
  );
  const headings = new Set([...cells.values()].flatMap((columns) => [...columns.keys()]));
  return [...headings].map((heading) => [heading, (row) => cells.get(row.stage)?.get(heading)?.(row) ?? '']);
}

/** How many of the characters before the first difference are kept, for their sense. */
const LEAD_IN = 8;

/**
 * Shortens the values of one column to `width`. Paths and prompts often begin alike, so what all the long ones start with
 * goes first, and what tells them apart stays.
 */
export function shortener(values: string[], width: number): (value: string) => string {
  const long = values.filter((value) => lengthOf(value) > width).sort();
  const [first, last] = [[...(long[0] ?? '')], [...(long.at(-1) ?? '')]];
  const differsAt = first.findIndex((character, at) => character !== last[at]);
  const shared = first.slice(0, differsAt < 0 ? first.length : Math.max(0, differsAt - LEAD_IN));
  return (value) => {
    if (lengthOf(value) <= width) return value;
    const characters = [...value];
    const from = value.startsWith(shared.join('')) ? Math.min(shared.length, characters.length - width + 1) : 0;
    return fit(from > 1 ? `…${characters.slice(from).join('')}` : value, width);
  };
}
