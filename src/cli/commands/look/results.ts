import { type Command, Option } from 'commander';
import type { Backend } from '../../../client/backend.ts';
import type { Session } from '../../../client/session.ts';
import { Problem } from '../../../core/base/problem.ts';
import { nameOfItem } from '../../../core/batch/ids.ts';
import { ITEM_STATES } from '../../../core/state/item.ts';
import { type Part, partsIn } from '../../../core/views/parts.ts';
import { itemName, optionalBatchArgument, wholeNumber } from '../../options.ts';
import { printJson, write } from '../../output.ts';
import { withReadableItems } from '../../readable-items.ts';
import { FORMATS, type Options } from '../../results/options.ts';
import { printSections } from '../../results/printing.ts';
import { comparisonOf, groupsOf, itemsOf, type RowSource } from '../../results/sources.ts';
import type { Row } from '../../show/results.ts';
import { whereOption } from '../../where.ts';

const LIST_OPTIONS = 'format top limit state where order links groups compare columns raw'.split(' ');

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
