import { type Command, Option } from 'commander';
import type { Herd } from '../../batches/herd.ts';
import type { Backend } from '../../client/backend.ts';
import { pagesOf } from '../../client/pages.ts';
import type { Session } from '../../client/session.ts';
import type { Condition } from '../../core/base/condition.ts';
import { own } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import { type ItemName, nameOfItem } from '../../core/batch/ids.ts';
import { ITEM_STATES, type ItemState } from '../../core/state/item.ts';
import { type Part, partsIn } from '../../core/views/parts.ts';
import type { Summary } from '../../core/views/types.ts';
import { clean, cleanLines } from '../../support/printable.ts';
import { type Comparison, compare, type Entry, withoutLineage } from '../compare.ts';
import { type Configuration, configurationsIn } from '../groups.ts';
import { itemName, optionalBatchArgument, wholeNumber } from '../options.ts';
import { note, print, printJson, printJsonArray, toJson, warn, write } from '../output.ts';
import { withReadableItems } from '../readable-items.ts';
import { type Column, chooseColumns, joinColumns, shortener } from '../show/columns.ts';
import { comparisonForPeople, comparisonForPrograms, comparisonInWords } from '../show/comparison.ts';
import {
  asMarkdown,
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
  rawCsvLine,
  remarkOn,
  toResult,
} from '../show/results.ts';
import { columnWidths, paint, table } from '../show/text.ts';
import { checkNames, fits, whereOption } from '../where.ts';

/** A table shortens a parameter's longer values, unless `--columns` names it. */
const MAX_COLUMN_WIDTH = 32;

/**
 * How many items are read at once. Each slice reads the batch's head, and a slice of a ranking reads pages from all
 * over the batch, so long slices cost less.
 */
const SLICE = 10_000;

const FORMATS = ['table', 'json', 'jsonl', 'csv', 'markdown'] as const;

const LIST_OPTIONS = 'format top limit state where order links groups compare columns raw'.split(' ');

interface Options {
  format: (typeof FORMATS)[number];
  order: 'rank' | 'item';
  state?: ItemState;
  where?: Condition[];
  top?: number;
  limit?: number;
  links?: boolean;
  groups?: boolean;
  compare?: string;
  columns?: string[];
  raw?: boolean;
  stage?: string;
  job?: ItemName | true;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  const job = new Option('--job [item]', 'print the best item, or this one, as a job file').argParser(itemName);
  command
    .addArgument(optionalBatchArgument())
    .addOption(new Option('--format <format>', 'how to print them').choices(FORMATS).default('table'))
    .option('--top <count>', 'only the first so many (default: all)', wholeNumber(1))
    .addOption(new Option('--limit <count>').argParser(wholeNumber(1)).hideHelp())
    .addOption(new Option('--state <state>', 'only items in this state').choices(ITEM_STATES))
    .option('--stage <name>', 'only this stage (default: each in turn)')
    .addOption(whereOption())
    .addOption(new Option('--order <order>', 'best first, or by number').choices(['rank', 'item']).default('rank'))
    .addOption(new Option('--groups', 'with mean_over: configurations, in place of their folds').conflicts('links'))
    .option('--links', "add each job's address in Studio to the table")
    .addOption(
      new Option('--compare <batch>', 'what got better, worse or newly failed since that batch').conflicts('links'),
    )
    .option('--columns <names>', 'only these, in this order and in full, as in item,lr,loss', addNames)
    .addOption(new Option('--raw', 'CSV for programs: no apostrophe before text like a formula'))
    .addOption(job.conflicts(LIST_OPTIONS))
    .action(async (batch: string, given: Options) => {
      const options = { ...given, format: formatOf(given, command.getOptionValueSource('format') === 'cli') };
      const backend = await session.backend();
      const herd = withReadableItems(backend.herd);
      const summary = await herd.get(batch);
      const all = partsIn(summary, options.stage);
      if (options.job !== undefined)
        return printJob(backend, all.findLast(({ best }) => best) ?? (all[0] as Part), options);
      const grouped = all.filter(({ metric }) => options.groups && metric?.mean_over?.length);
      const parts = grouped.length > 0 ? grouped : all;
      const show = <T extends Row>(sourceOf: (part: Part) => RowSource<T> | Promise<RowSource<T>>): Promise<void> =>
        Promise.all(parts.map(async (part) => ({ part, source: await sourceOf(part) }))).then((sections) =>
          printSections(sections, summary, options),
        );
      if (options.compare === undefined) {
        return options.groups ? show((part) => groupsOf(herd, part)) : show((part) => itemsOf(herd, part, options));
      }
      const earlier = await herd.get(options.compare);
      await show((part) => comparisonOf(herd, part, earlier, options));
    });
}

/**
 * A stage is compared with the stage of its name, and a batch without stages with the other's last. Undefined if the
 * stage is new.
 */
const counterpart = (earlier: Summary, { stage }: Part): Part | undefined =>
  partsIn(earlier).findLast((part) => stage === undefined || stage === (part.stage ?? stage));

const addNames = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(',').map((name) => name.trim()),
];

function formatOf({ json, raw, columns, format: named }: Options, isNamed: boolean): Options['format'] {
  const format = json ? 'json' : raw && !isNamed ? 'csv' : named;
  const misfit = raw && format !== 'csv' ? '--raw' : columns && format.startsWith('json') && '--columns';
  if (!misfit) return format;
  const message = `${misfit} is not for the format ${format}.`;
  throw new Problem('invalid', { code: 'wrong_format', message, remedy: `Leave it out, or use --format csv.` });
}

/** The rows that `results` prints, which are items, configurations or comparisons, and how to show them. */
interface RowSource<T extends Row> {
  /** `limit` is how many rows are worth asking for at once. */
  read(order: Options['order'], state: ItemState | undefined, limit: number): AsyncIterable<T[]>;
  forPeople(names: Names): Column<T>[];
  forPrograms(names: Names): Column<T>[];
  /** What the rows come to, in a sentence. */
  upshot?: string;
}

function itemsOf(herd: Herd, summary: Part, { links = false }: Options): RowSource<Result> {
  return {
    async *read(order, state, limit) {
      for await (const items of pagesOf((cursor) =>
        herd.items(summary.id, { stage: summary.stage, state, order, cursor, limit }),
      ))
        yield items.map((item) => toResult(item, Date.now()));
    },
    forPeople: (names) => columnsForPeople(summary, names, links),
    forPrograms: (names) => columnsForPrograms(summary, names),
  };
}

function groupsOf(herd: Herd, summary: Part): RowSource<Configuration> {
  const { id, stage, metric } = summary;
  const over = metric?.mean_over;
  if (!over?.length) {
    const message = `${id} has no groups, since it has no metric with "mean_over".`;
    throw new Problem('invalid', { code: 'no_groups', place: '--groups', message, remedy: 'Leave --groups out.' });
  }
  return {
    async *read(order) {
      const ranked = configurationsIn(
        pagesOf((cursor) => herd.items(id, { stage, order: 'rank', cursor, limit: SLICE })),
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

async function comparisonOf(
  herd: Herd,
  summary: Part,
  earlier: Summary,
  options: Options,
): Promise<RowSource<Comparison>> {
  if (earlier.id === summary.id) {
    const message = `${summary.id} would be compared with itself.`;
    const remedy = 'Name both, the later first: amlherd results LATER --compare EARLIER.';
    throw new Problem('invalid', { code: 'same_batch', place: '--compare', message, remedy });
  }
  const name = summary.metric?.name;
  const entriesOf = async (batch: Part): Promise<Entry[]> => {
    const source = options.groups ? groupsOf(herd, batch) : itemsOf(herd, batch, options);
    const entries: Entry[] = [];
    for await (const rows of source.read('item', undefined, SLICE)) {
      for (const row of rows) {
        const { item, jobLabel, state } = row;
        const params = batch.stage === undefined ? row.params : withoutLineage(row.params);
        const metric = name === batch.metric?.name ? row.metric : (own(row.also, name ?? '') ?? null);
        entries.push({ item, jobLabel, params, state, metric, remark: 'attempts' in row ? remarkOn(row) : undefined });
      }
    }
    return entries;
  };
  const other = counterpart(earlier, summary);
  const before = other ? await entriesOf(other) : [];
  if (name && before.length > 0 && before.every(({ metric }) => metric === null))
    warn(`${earlier.id} has no value of ${name}.`);
  const compared = compare(await entriesOf(summary), before, summary.metric?.goal);
  const number = ({ item }: Comparison): number => item ?? Number.MAX_SAFE_INTEGER;
  if (options.order === 'item') compared.rows.sort((a, b) => number(a) - number(b));
  return {
    async *read() {
      for (let at = 0; at < compared.rows.length; at += SLICE) yield compared.rows.slice(at, at + SLICE);
    },
    forPeople: (names) => comparisonForPeople(summary, names),
    forPrograms: (names) => comparisonForPrograms(summary, names),
    upshot: comparisonInWords(compared, earlier.id),
  };
}

interface Section<T extends Row> {
  part: Part;
  source: RowSource<T>;
}

/** People get a table for each stage. Programs get one list, with the columns of them all. */
async function printSections<T extends Row>(sections: Section<T>[], summary: Summary, options: Options): Promise<void> {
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

async function printJob(
  backend: Backend,
  { id, best, metric, workspace }: Part,
  { job, stage, json }: Options,
): Promise<void> {
  const item =
    typeof job === 'number' ? nameOfItem({ stage, item: job }) : job === true ? best && nameOfItem(best) : job;
  if (item === undefined) {
    throw new Problem('not_found', {
      code: 'no_best',
      message: `${id} has no best item: ${metric ? `none has succeeded with a value of ${metric.name}` : 'it has no metric'}.`,
      remedy: 'Name an item, as in --job 3.',
    });
  }
  const sent = await backend.herd.job(id, item);
  const definition = (await backend.withPortablePaths?.(sent, workspace)) ?? sent;
  if (json) return printJson(definition);
  // The `yaml` package is CommonJS, of which the bundle offers only the default export.
  const { stringify } = (await import('yaml')).default;
  // `az ml` reads YAML 1.1, in which more words need quotes to stay text.
  await write(`# Item ${item} of ${id}\n${stringify(definition, { version: '1.1', lineWidth: 0 })}`);
}
