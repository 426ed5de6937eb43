import { join } from 'node:path';
import { type Command, Option } from 'commander';
import pLimit from 'p-limit';
import type { Downloaded } from '../../../azureml/results/download.ts';
import type { Backend } from '../../../client/backend.ts';
import { pagesOf } from '../../../client/pages.ts';
import type { Session } from '../../../client/session.ts';
import { sum } from '../../../core/base/objects.ts';
import { Problem } from '../../../core/base/problem.ts';
import { type ItemName, itemInWords, nameOfItem, THEN_ITEM } from '../../../core/batch/ids.ts';
import { ITEM_STATES, type ItemState } from '../../../core/state/item.ts';
import { partsIn } from '../../../core/views/parts.ts';
import type { ItemView, Summary } from '../../../core/views/types.ts';
import { clean } from '../../../support/printable.ts';
import { type FetchedOutput, fetcher, type Source, toFolderName } from '../../fetch-outputs.ts';
import { batchArgument, itemName, wholeNumber } from '../../options.ts';
import { closeLive, note, print, printJson, warn } from '../../output.ts';
import { bytesToWords, figure, plural, table } from '../../show/text.ts';

const PARALLEL_ITEMS = 4;

interface Options {
  all?: boolean;
  stage?: string;
  state?: ItemState;
  attempt?: number;
  output?: string;
  to?: string;
  json?: boolean;
}

interface Fetched {
  stage?: string | undefined;
  item: number;
  job: string;
  outputs: FetchedOutput[];
}

export function define(command: Command, session: Session): void {
  command
    .addArgument(batchArgument())
    .argument('[item]', "an item's number, STAGE/N, or `then` (default: 0, of the last stage)", itemName)
    .addOption(new Option('--all', 'every item that succeeded, each into a folder of its own').conflicts('attempt'))
    .addOption(new Option('--state <state>', 'every item in this state').choices(ITEM_STATES).implies({ all: true }))
    .addOption(new Option('--stage <name>', 'every item of this stage').implies({ all: true }))
    .option('--attempt <number>', 'which attempt, from 1 (default: the latest)', wholeNumber(1))
    .option('--output <name>', 'only this output; `artifacts` is the logs and the outputs folder')
    .option('--to <folder>', "each output gets a folder in this one (default: the job's name, or the batch's)")
    .action(async (batch: string, item: ItemName | undefined, options: Options) => {
      if (options.all && (item ?? options.attempt) !== undefined) {
        const message = "Every item's latest attempt is fetched with --all or --state, so none can be named.";
        throw new Problem('invalid', { code: 'item_with_all', message, remedy: 'Leave one of them out.' });
      }
      const backend = await session.backend();
      const summary = await backend.herd.get(batch);
      const first = nameOfItem({ stage: summary.stages?.at(-1)?.name, item: 0 });
      await (options.all
        ? downloadAll(backend, summary, options)
        : downloadOne(backend, summary, item ?? first, options));
    });
}

function sourceOf({ attempts }: ItemView, attempt?: number): Source | undefined {
  const { job, packed, site } = (attempt ? attempts[attempt - 1] : attempts.findLast(({ job }) => job)) ?? {};
  return job ? { job, packed, site } : undefined;
}

const nameOf = (item: ItemName): string => (item === THEN_ITEM ? 'then' : String(item));

async function downloadOne(
  backend: Backend,
  { id, workspace, then }: Summary,
  item: ItemName,
  options: Options,
): Promise<void> {
  const { attempt, output, to, json } = options;
  if (item === THEN_ITEM && !then) {
    const remedy = "Give an item's number, or --all.";
    throw new Problem('not_found', { code: 'no_job', message: `${id} has no "then" job.`, remedy });
  }
  const view = await backend.herd.item(id, item);
  const source = sourceOf(view, attempt);
  if (!source) {
    const what = item === THEN_ITEM ? '"then"' : `Item ${item}`;
    const message = `${what} has no job${attempt ? ` for attempt ${attempt}` : ''}, and so no outputs.`;
    const remedy = `\`amlherd status ${id} ${nameOf(item)}\` shows its attempts.`;
    throw new Problem('not_found', { code: 'no_job', message, remedy });
  }
  const fetch = await fetcher(await backend.view(workspace), output);
  const { job, packed } = source;
  const outputs = await fetch(source, to ?? toFolderName(packed ? `${job}-item${view.item}` : job));
  closeLive();
  const rows = outputs.map((each) => [clean(each.folder), ...sizeOf([each])]);
  await (json ? printJson({ stage: view.stage, item: view.item, job, outputs }) : print(table(rows)));
}

async function downloadAll(backend: Backend, summary: Summary, options: Options): Promise<void> {
  const { state = 'succeeded', stage, output, to = summary.id, json } = options;
  const { id, then, counts } = (stage !== undefined && partsIn(summary, stage)[0]) || summary;
  const jobs: (Omit<Fetched, 'outputs'> & Source)[] = [];
  for await (const items of pagesOf((cursor) => backend.herd.items(id, { stage, state, cursor }))) {
    for (const view of items) {
      const source = sourceOf(view);
      if (source) jobs.push({ stage: view.stage, item: view.item, ...source });
    }
  }
  if (then?.job && then.state === state) jobs.push({ item: then.item, job: then.job });

  const fetch = await fetcher(await backend.view(summary.workspace), output);
  const missed: { item: ItemName; problem: Problem }[] = [];
  const limit = pLimit(PARALLEL_ITEMS);
  const each = async ({ packed, site, ...found }: (typeof jobs)[number]): Promise<Fetched[]> => {
    const item = nameOfItem(found);
    try {
      return [{ ...found, outputs: await fetch({ job: found.job, packed, site }, join(to, nameOf(item))) }];
    } catch (problem) {
      // What is wrong with one job takes nothing from the others. Any other trouble would meet them all.
      if (!(problem instanceof Problem && /^(no_job|no_output|download_failed)$/.test(problem.code))) throw problem;
      missed.push({ item, problem });
      return [];
    }
  };
  const fetched = (await limit.map(jobs, each).finally(limit.clearQueue)).flat();
  closeLive();
  if (fetched.length === 0 && missed[0]) throw missed[0].problem;

  const size = sizeOf(fetched.flatMap(({ outputs }) => outputs));
  await (json ? printJson(fetched) : print(table([[clean(to), plural(fetched.length, 'item'), ...size]])));
  const others = counts.total - counts[state];
  if (others > 0) note([`Left out: ${plural(others, 'item')} in a state other than ${state}. --state chooses.`]);
  for (const { item, problem } of missed) warn(`${itemInWords(item)}: ${problem.message}`);
  const lost = missed.filter(({ problem }) => problem.code !== 'no_output').length;
  if (lost === 0) return;
  const message = `The outputs of ${figure(lost)} of ${plural(jobs.length, 'item')} could not be fetched.`;
  throw new Problem('unavailable', { code: 'download_failed', message, remedy: 'The others are whole.' });
}

const sizeOf = (outputs: Downloaded[]): string[] => [
  plural(
    sum(outputs, ({ files }) => files),
    'file',
  ),
  bytesToWords(sum(outputs, ({ bytes }) => bytes)),
];
