import { type Command, Option } from 'commander';
import type { Herd } from '../../batches/herd.ts';
import { ITEM_STATES, type ItemState } from '../../core/item.ts';
import { Problem } from '../../core/problem.ts';
import type { Summary } from '../../core/views.ts';
import { optionalBatchArgument, wholeNumber } from '../options.ts';
import { note, print, printJson, printJsonArray, toJson, write } from '../output.ts';
import { pagesOf } from '../pages.ts';
import type { Session } from '../session.ts';
import {
  type Column,
  columnsForPeople,
  columnsForPrograms,
  csvLine,
  markdownLine,
  markdownVerdict,
  type Names,
  namesIn,
  type Result,
  toResult,
} from '../show/results.ts';
import { cleanLines, columnWidths, paint, table } from '../show/text.ts';
import { type Condition, checkNames, fits, whereOption } from '../where.ts';

/** A longer value is shown whole, and pushes only its own row out of line. */
const MAX_COLUMN_WIDTH = 32;

/** Each slice reads the batch's head, and one of a ranking reads pages from all over it, so long ones cost less. */
const SLICE = 10_000;

const FORMATS = ['table', 'json', 'jsonl', 'csv', 'markdown'] as const;

interface Options {
  format: (typeof FORMATS)[number];
  order: 'rank' | 'item';
  state?: ItemState;
  where?: Condition[];
  top?: number;
  limit?: number;
  links?: boolean;
  job?: number | true;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  const job = new Option('--job [item]', 'print the best item, or this one, as a job file').argParser(wholeNumber(0));
  command
    .addArgument(optionalBatchArgument())
    .addOption(new Option('--format <format>', 'how to print them').choices(FORMATS).default('table'))
    .option('--top <count>', 'only the first so many (default: all)', wholeNumber(1))
    .addOption(new Option('--limit <count>').argParser(wholeNumber(1)).hideHelp())
    .addOption(new Option('--state <state>', 'only items in this state').choices(ITEM_STATES))
    .addOption(whereOption())
    .addOption(new Option('--order <order>', 'best first, or by number').choices(['rank', 'item']).default('rank'))
    .option('--links', "add each job's address in Studio to the table")
    .addOption(job.conflicts(['format', 'top', 'limit', 'state', 'where', 'order', 'links']))
    .action(async (batch: string, options: Options) => {
      const { herd } = await session.backend();
      const summary = await herd.get(batch);
      await (options.job === undefined ? printResults(herd, summary, options) : printJob(herd, summary, options));
    });
}

async function printResults(herd: Herd, summary: Summary, options: Options): Promise<void> {
  const { where = [], links = false } = options;
  const format = options.json ? 'json' : options.format;
  // No more than a slice is ever held, so whatever needs every name before the first row reads the items twice.
  const names =
    where.length > 0 || format === 'csv' || format === 'markdown' ? await allNames(herd, summary) : undefined;
  if (names) checkNames(where, summary, names);
  const slices = select(herd, summary, options);
  switch (format) {
    case 'json':
      return printJsonArray(slices);
    case 'jsonl':
      for await (const slice of slices) await print(slice.map((result) => toJson(result)));
      return;
    case 'csv':
      return printRows(slices, columnsForPrograms(summary, namesIn([], names)), csvLine, []);
    case 'markdown': {
      const columns = columnsForPeople(summary, namesIn([], names), links);
      await printRows(slices, columns, markdownLine, [columns.map(() => '---')]);
      return print(markdownVerdict(summary));
    }
    case 'table':
      return printTable(slices, summary, links);
  }
}

async function* select(herd: Herd, summary: Summary, options: Options): AsyncGenerator<Result[]> {
  const { state, where = [] } = options;
  const order = summary.metric ? options.order : 'item';
  let left = options.top ?? options.limit ?? Infinity;
  const limit = Math.min(SLICE, where.length > 0 ? Infinity : left);
  for await (const items of pagesOf((cursor) => herd.items(summary.id, { state, order, cursor, limit }))) {
    const chosen = items.filter((item) => where.every((condition) => fits(item, condition, summary))).slice(0, left);
    if (chosen.length > 0) yield chosen.map((item) => toResult(item, Date.now()));
    left -= chosen.length;
    if (left === 0) return;
  }
}

async function allNames(herd: Herd, { id }: Summary): Promise<Names> {
  let names = namesIn([]);
  for await (const items of pagesOf((cursor) => herd.items(id, { cursor, limit: SLICE })))
    names = namesIn(items, names);
  return names;
}

const rowsOf = (results: Result[], columns: Column[]): string[][] =>
  results.map((result) => columns.map(([, cell]) => cell(result)));

async function printRows(
  slices: AsyncIterable<Result[]>,
  columns: Column[],
  line: (cells: string[]) => string,
  rule: string[][],
): Promise<void> {
  const put = (rows: string[][]): Promise<void> => {
    const text = rows.map((row) => `${line(row)}\n`).join('');
    // A file gets the values as they are. A terminal would act on some of them.
    return write(process.stdout.isTTY ? cleanLines(text) : text);
  };
  await put([columns.map(([heading]) => heading), ...rule]);
  for await (const slice of slices) await put(rowsOf(slice, columns));
}

/** The first slice decides the columns. */
async function printTable(slices: AsyncIterable<Result[]>, summary: Summary, withLinks: boolean): Promise<void> {
  let columns: Column[] | undefined;
  let widths: number[] | undefined;
  for await (const slice of slices) {
    columns ??= columnsForPeople(summary, namesIn(slice), withLinks);
    const rows = rowsOf(slice, columns);
    if (!widths) rows.unshift(columns.map(([heading]) => paint('dim', heading)));
    widths ??= columnWidths([...rows, [String(summary.counts.total - 1)]], MAX_COLUMN_WIDTH);
    await print(table(rows, widths));
  }
  if (!columns) note(['No items.']);
}

async function printJob(herd: Herd, { id, best, metric }: Summary, { job, json }: Options): Promise<void> {
  const item = typeof job === 'number' ? job : best?.item;
  if (item === undefined) {
    throw new Problem('not_found', {
      code: 'no_best',
      message: `${id} has no best item: ${metric ? `none has succeeded with a value of ${metric.name}` : 'it has no metric'}.`,
      remedy: 'Name an item, as in --job 3.',
    });
  }
  const definition = await herd.job(id, item);
  if (json) return printJson(definition);
  // It is CommonJS, of which the bundle offers only the default export.
  const { stringify } = (await import('yaml')).default;
  // `az ml` reads YAML 1.1, in which more words need quotes to stay text.
  await write(`# Item ${item} of ${id}\n${stringify(definition, { version: '1.1', lineWidth: 0 })}`);
}
