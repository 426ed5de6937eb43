import { type Command, Option } from 'commander';
import type { Herd } from '../../batches/herd.ts';
import { pagesOf } from '../../client/pages.ts';
import type { Session } from '../../client/session.ts';
import type { Condition } from '../../core/base/condition.ts';
import { Problem } from '../../core/base/problem.ts';
import { ITEM_STATES, type ItemState } from '../../core/state/item.ts';
import type { Summary } from '../../core/views/types.ts';
import { cleanLines } from '../../support/printable.ts';
import { type Configuration, configurationsIn } from '../groups.ts';
import { optionalBatchArgument, wholeNumber } from '../options.ts';
import { note, print, printJson, printJsonArray, toJson, write } from '../output.ts';
import {
  type Column,
  columnsForPeople,
  columnsForPrograms,
  csvLine,
  groupColumnsForPeople,
  groupColumnsForPrograms,
  markdownLine,
  markdownVerdict,
  type Names,
  namesIn,
  type Result,
  type Row,
  toResult,
} from '../show/results.ts';
import { columnWidths, paint, table } from '../show/text.ts';
import { checkNames, fits, whereOption } from '../where.ts';

/** A longer value is shown whole, and pushes only its own row out of line. */
const MAX_COLUMN_WIDTH = 32;

/**
 * How many items are read at once. Each slice reads the batch's head, and a slice of a ranking reads pages from all
 * over the batch, so long slices cost less.
 */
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
  groups?: boolean;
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
    .addOption(new Option('--groups', 'with mean_over: configurations, in place of their folds').conflicts('links'))
    .option('--links', "add each job's address in Studio to the table")
    .addOption(job.conflicts(['format', 'top', 'limit', 'state', 'where', 'order', 'links', 'groups']))
    .action(async (batch: string, options: Options) => {
      const { herd } = await session.backend();
      const summary = await herd.get(batch);
      if (options.job !== undefined) await printJob(herd, summary, options);
      else if (options.groups) await printResults(groupsOf(herd, summary), summary, options);
      else await printResults(itemsOf(herd, summary, options), summary, options);
    });
}

/** The rows that `results` prints, which are items or configurations, and how to show them. */
interface RowSource<T extends Row> {
  /** `limit` is how many rows are worth asking for at once. */
  read(order: Options['order'], state: ItemState | undefined, limit: number): AsyncIterable<T[]>;
  forPeople(names: Names): Column<T>[];
  forPrograms(names: Names): Column<T>[];
}

function itemsOf(herd: Herd, summary: Summary, { links = false }: Options): RowSource<Result> {
  return {
    async *read(order, state, limit) {
      for await (const items of pagesOf((cursor) => herd.items(summary.id, { state, order, cursor, limit })))
        yield items.map((item) => toResult(item, Date.now()));
    },
    forPeople: (names) => columnsForPeople(summary, names, links),
    forPrograms: (names) => columnsForPrograms(summary, names),
  };
}

function groupsOf(herd: Herd, summary: Summary): RowSource<Configuration> {
  const { id, metric } = summary;
  const over = metric?.mean_over;
  if (!over?.length) {
    const message = `${id} has no groups, since it has no metric with "mean_over".`;
    throw new Problem('invalid', { code: 'no_groups', place: '--groups', message, remedy: 'Leave --groups out.' });
  }
  return {
    async *read(order) {
      const ranked = configurationsIn(
        pagesOf((cursor) => herd.items(id, { order: 'rank', cursor, limit: SLICE })),
        over,
      );
      if (order === 'rank') return yield* ranked;
      const slices: Configuration[][] = [];
      for await (const slice of ranked) slices.push(slice);
      yield slices.flat().sort((a, b) => a.item - b.item);
    },
    forPeople: (names) => groupColumnsForPeople(summary, names),
    forPrograms: (names) => groupColumnsForPrograms(summary, names),
  };
}

async function printResults<T extends Row>(source: RowSource<T>, summary: Summary, options: Options): Promise<void> {
  const { where = [] } = options;
  const format = options.json ? 'json' : options.format;
  // No more than a slice of items is ever held, so whatever needs every name before the first row reads them twice.
  let names = namesIn([]);
  if (where.length > 0 || format === 'csv' || format === 'markdown') {
    for await (const rows of source.read('item', undefined, SLICE)) names = namesIn(rows, names);
  }
  checkNames(where, summary, names);
  const slices = select(source, summary, options);
  switch (format) {
    case 'json':
      return printJsonArray(slices);
    case 'jsonl':
      for await (const slice of slices) await print(slice.map((row) => toJson(row)));
      return;
    case 'csv':
      return printRows(slices, source.forPrograms(names), csvLine, []);
    case 'markdown': {
      const columns = source.forPeople(names);
      await printRows(slices, columns, markdownLine, [columns.map(() => '---')]);
      return print(markdownVerdict(summary));
    }
    case 'table':
      return printTable(slices, source, summary);
  }
}

async function* select<T extends Row>(source: RowSource<T>, summary: Summary, options: Options): AsyncGenerator<T[]> {
  const { state, where = [] } = options;
  const isWanted = (row: T): boolean =>
    (!state || row.state === state) && where.every((condition) => fits(row, condition, summary));
  let left = options.top ?? options.limit ?? Infinity;
  const limit = Math.min(SLICE, where.length > 0 ? Infinity : left);
  for await (const rows of source.read(summary.metric ? options.order : 'item', state, limit)) {
    const chosen = rows.filter(isWanted).slice(0, left);
    if (chosen.length > 0) yield chosen;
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

/** The first slice decides the columns. */
async function printTable<T extends Row>(
  slices: AsyncIterable<T[]>,
  source: RowSource<T>,
  summary: Summary,
): Promise<void> {
  let columns: Column<T>[] | undefined;
  let widths: number[] | undefined;
  for await (const slice of slices) {
    columns ??= source.forPeople(namesIn(slice));
    const rows = cellsOf(slice, columns);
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
  // The `yaml` package is CommonJS, of which the bundle offers only the default export.
  const { stringify } = (await import('yaml')).default;
  // `az ml` reads YAML 1.1, in which more words need quotes to stay text.
  await write(`# Item ${item} of ${id}\n${stringify(definition, { version: '1.1', lineWidth: 0 })}`);
}
