// Prints the rows of `results` in each format, a slice at a time.

import type { Part } from '../../core/views/parts.ts';
import type { Summary } from '../../core/views/types.ts';
import { clean, cleanLines } from '../../support/printable.ts';
import { note, print, printJsonArray, toJson, write } from '../output.ts';
import { type Column, chooseColumns, joinColumns, shortener } from '../show/columns.ts';
import {
  asMarkdown,
  csvLine,
  markdownLine,
  markdownVerdict,
  type Names,
  namesIn,
  type Row,
  rawCsvLine,
} from '../show/results.ts';
import { columnWidths, paint, table } from '../show/text.ts';
import { checkNames, fits } from '../where.ts';

import type { Options } from './options.ts';
import { type RowSource, SLICE } from './sources.ts';

/** A table shortens a parameter's longer values, unless `--columns` names it. */
const MAX_COLUMN_WIDTH = 32;

interface Section<T extends Row> {
  part: Part;
  source: RowSource<T>;
}

/** People get a table for each stage. Programs get one list, with the columns of them all. */
export async function printSections<T extends Row>(
  sections: Section<T>[],
  summary: Summary,
  options: Options,
): Promise<void> {
  const { where = [], format, columns } = options;
  // No more than a slice of items is ever held, so whatever needs every name before the first row reads them twice.
  const needsNames = where.length > 0 || columns || format === 'csv' || format === 'markdown';
  const named: (Section<T> & { names: Names })[] = [];
  for (const section of sections) {
    let names = namesIn([]);
    if (needsNames)
      for await (const rows of section.source.read('item', undefined, SLICE)) names = namesIn(rows, names);
    named.push({ ...section, names });
  }
  checkNames(
    where,
    named.flatMap(({ part: { metric }, names }) => [...(metric ? [metric.name] : []), ...names.also, ...names.params]),
  );

  const isApart = summary.stages && !columns && (format === 'table' || format === 'markdown');
  const begun = named.filter(({ part }) => !isApart || part.counts.total > 0);
  for (const [at, group] of (isApart ? begun.map((section) => [section]) : [named]).entries()) {
    const [{ part, source }] = group as [(typeof named)[number]];
    if (isApart)
      await print([
        ...(at > 0 ? [''] : []),
        ...(format === 'table' ? [paint('bold', part.stage ?? '')] : [`**${part.stage}**`, '']),
      ]);
    const joined = (kind: 'forPeople' | 'forPrograms') => (seen?: Names) =>
      joinColumns(group.map(({ part, source, names }) => [part.stage, source[kind](seen ?? names)]));
    const slices = (async function* () {
      for (const { part, source } of group) yield* select(source, part, options);
    })();
    const shown = {
      forPeople: joined('forPeople'),
      forPrograms: joined('forPrograms'),
      upshot: group.length > 1 ? undefined : source.upshot,
    };
    await printResults(slices, shown, part, options);
  }
  if (begun.length === 0) note(['No items.']);
  if (format === 'markdown') await print(markdownVerdict(summary));
}

/** How rows are shown. Without `seen`, the columns are those of all the rows. */
interface Shown<T> {
  forPeople(seen?: Names): Column<T>[];
  forPrograms(): Column<T>[];
  upshot: string | undefined;
}

async function printResults<T extends Row>(
  slices: AsyncIterable<T[]>,
  source: Shown<T>,
  summary: Summary,
  options: Options,
): Promise<void> {
  const { format, columns: headings } = options;
  const upshot = source.upshot ? ['', source.upshot] : [];
  const cleaned = source.forPrograms().map(([name, cell]): Column<T> => [clean(name), (row) => clean(cell(row))]);
  const chosen = (): Column<T>[] | undefined => headings && chooseColumns(headings, source.forPeople(), cleaned);
  switch (format) {
    case 'json':
      return printJsonArray(slices);
    case 'jsonl':
      for await (const slice of slices) await print(slice.map((row) => toJson(row)));
      return;
    case 'csv': {
      const all = source.forPrograms();
      return printRows(slices, headings ? chooseColumns(headings, all) : all, options.raw ? rawCsvLine : csvLine, []);
    }
    case 'markdown': {
      const columns = chosen() ?? source.forPeople();
      await printRows(slices, columns, markdownLine, [columns.map(() => '---')]);
      return print(upshot.map(asMarkdown));
    }
    case 'table':
      await printTable(gathered(slices), source, summary, chosen());
      return print(upshot);
  }
}

async function* select<T extends Row>(source: RowSource<T>, summary: Part, options: Options): AsyncGenerator<T[]> {
  const { state, where = [] } = options;
  const isWanted = (row: T): boolean =>
    (!state || row.state === state) && where.every((condition) => fits(row, condition, summary));
  let left = options.top ?? options.limit ?? Infinity;
  const limit = Math.min(SLICE, where.length > 0 ? Infinity : left);
  for await (const rows of source.read(summary.metric ? options.order : 'item', state, limit)) {
    const chosen = rows.filter(isWanted).slice(0, left);
    if (chosen.length > 0) yield summary.stage ? chosen.map((row) => ({ stage: summary.stage, ...row })) : chosen;
    left -= chosen.length;
    if (left === 0) return;
  }
}

const cellsOf = <T>(rows: T[], columns: Column<T>[]): string[][] =>
  rows.map((row) => columns.map(([, cell]) => cell(row)));

async function printRows<T>(
  slices: AsyncIterable<T[]>,
  columns: Column<T>[],
  line: (cells: string[]) => string,
  rule: string[][],
): Promise<void> {
  const put = (rows: string[][]): Promise<void> => {
    const text = rows.map((row) => `${line(row)}\n`).join('');
    // A file gets the values as they are. A terminal would act on some of them.
    return write(process.stdout.isTTY ? cleanLines(text) : text);
  };
  await put([columns.map(([heading]) => heading), ...rule]);
  for await (const slice of slices) await put(cellsOf(slice, columns));
}

/** Joins short slices, such as those of several stages, so that more rows have a say in the widths. */
async function* gathered<T>(slices: AsyncIterable<T[]>): AsyncGenerator<T[]> {
  let rows: T[] = [];
  for await (const slice of slices) {
    rows = rows.concat(slice);
    if (rows.length >= SLICE / 10) yield rows.splice(0);
  }
  if (rows.length > 0) yield rows;
}

/** The first slice decides the widths, and the columns unless they were `chosen`. */
async function printTable<T extends Row>(
  slices: AsyncIterable<T[]>,
  source: Shown<T>,
  summary: Summary,
  chosen: Column<T>[] | undefined,
): Promise<void> {
  let columns: Column<T>[] | undefined;
  let widths: number[] | undefined;
  const shortened = new Set<string>();
  const narrowed = ([heading, cell]: Column<T>, slice: T[]): Column<T> => {
    const shorten = shortener(slice.map(cell), MAX_COLUMN_WIDTH);
    const shortCell = (row: T): string => {
      const [whole, short] = [cell(row), shorten(cell(row))];
      if (short !== whole) shortened.add(heading);
      return short;
    };
    return [heading, shortCell];
  };
  for await (const slice of slices) {
    columns ??= chosen ?? source.forPeople(namesIn(slice)).map((each) => (each[2] ? narrowed(each, slice) : each));
    const rows = cellsOf(slice, columns);
    if (!widths) rows.unshift(columns.map(([heading]) => paint('dim', heading)));
    widths ??= columnWidths([...rows, [String(summary.counts.total - 1)]]);
    await print(table(rows, widths));
  }
  if (!columns) note(['No items.']);
  if (shortened.size > 0) note([paint('dim', `Long values are whole with --columns item,${[...shortened].join()}`)]);
}
