import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import type { Command } from 'commander';
import { ownCommand } from '../../../azureml/jobs/with-secrets.ts';
import type { Workspace } from '../../../azureml/workspace.ts';
import { bringHere, type Fetch } from '../../../client/repro/bring-here.ts';
import { jobAsRun } from '../../../client/repro/job-as-run.ts';
import { followHere, type OnOutput, submitHere } from '../../../client/repro/run-here.ts';
import type { Session } from '../../../client/session.ts';
import { headline } from '../../../core/attempts/causes/headline.ts';
import { sum, textsIn } from '../../../core/base/objects.ts';
import { Problem } from '../../../core/base/problem.ts';
import { HOME, siteKey, siteOf } from '../../../core/base/site.ts';
import { type ItemName, itemInWords, nameOfItem } from '../../../core/batch/ids.ts';
import type { AzureJob } from '../../../core/job/job.ts';
import { inputName, isCommand } from '../../../core/job/params.ts';
import { ranWith } from '../../../core/state/item.ts';
import type { ItemView, Summary } from '../../../core/views/types.ts';
import { MAIN_LOG } from '../../../emulator/model/locations.ts';
import { type Mounts, writeMounts } from '../../../emulator/runner/mounts.ts';
import { clientOf, isLocalWorkspace, openFolder } from '../../../hosting/embedded/folders.ts';
import { callersSecrets } from '../../../hosting/embedded/secrets.ts';
import { SERVICE_WORKSPACE } from '../../../hosting/service-workspace.ts';
import { clean, cleanLines } from '../../../support/printable.ts';
import { confirm } from '../../confirm.ts';
import { EXIT } from '../../exit.ts';
import { fetcher } from '../../fetch-outputs.ts';
import { batchArgument, datastoreOption, existingFolder, itemName } from '../../options.ts';
import { closeLive, note, openLive, printJson, write } from '../../output.ts';
import { paintState } from '../../show/batch.ts';
import { showChoice, showParams } from '../../show/item.ts';
import { bytesToWords, indent, paint } from '../../show/text.ts';

/** A larger download is asked about first. */
const MOST_BYTES_UNASKED = 1e9;

interface Options {
  code?: string;
  datastore?: Mounts;
  to?: string;
  yes?: boolean;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  command
    .addArgument(batchArgument())
    .argument('<item>', "an item's number, STAGE/N, or `then`", itemName)
    .option('--code <folder>', 'run this working copy, in place of the code that the item ran', existingFolder)
    .addOption(datastoreOption())
    .option('--to <folder>', 'keep the outputs, each in a folder in this one')
    .option('-y, --yes', 'do not ask')
    .action((batch: string, item: ItemName, options: Options) => repro(session, batch, item, options));
}

async function repro(session: Session, batch: string, item: ItemName, options: Options): Promise<void> {
  const { code, datastore: mounts = {}, to, yes, json } = options;
  const backend = await session.backend();
  const summary = await backend.herd.get(batch);
  const view = await backend.herd.item(summary.id, item);
  const { job, isAdopted } = await jobAsRun(backend, summary, view);
  if (job.type !== 'command' && job.type !== 'pipeline') {
    const message = `A ${job.type} job cannot run on this machine.`;
    throw new Problem('invalid', { code: 'not_local', message, remedy: 'Use `amlherd retry` to run it where it ran.' });
  }
  note(jobLines(job, summary, view, code));
  if (!yes && (isAdopted || mayBeOthers(session, summary)))
    await agree('run that on this machine', 'It may come from someone else, and would have your files and variables.');

  const folder = await mkdtemp(join(tmpdir(), 'amlherd-repro-'));
  session.onClose(() => rm(folder, { recursive: true, force: true, maxRetries: 3 }));
  writeMounts(folder, mounts);
  const sites = [...new Set(summary.targets?.flatMap(({ compute }) => siteOf(compute) || []))];
  let origin: Promise<Workspace> | undefined;
  const connect = async (site = HOME) => {
    origin ??= backend.view(summary.workspace);
    const home = await origin;
    const keyOf = (each: string): string => siteKey(each, home.connection.workspace);
    // A local workspace takes a long address for its own, unless it names another of the batch's workspaces.
    const isStranger = isLocalWorkspace(summary.workspace) && !sites.map(keyOf).includes(keyOf(site));
    return home.at(isStranger ? HOME : site).connection;
  };
  await fetchAll(await bringHere(job, { connect, sites, workspace: folder, mounts, code }), yes);

  const opened = await openFolder(folder, { secrets: callersSecrets(session.settings.variables) });
  if (!opened) throw new Error(`${folder} is in use`);
  session.onClose(opened.close);
  const here = await clientOf(opened);
  const name = await submitHere(here, job, summary, view);
  const failure = await followHere(here, folder, name, outputPrinter(json));
  const outputs = to === undefined ? undefined : await (await fetcher(here, undefined))({ job: name }, to);
  closeLive();

  const state = failure ? 'failed' : 'succeeded';
  const { cause, exitCode } = failure ?? {};
  const message = failure && headline(failure);
  process.exitCode = failure ? EXIT.failed : EXIT.ok;
  note([`${paintState(state)} on this machine${message ? `: ${cause}: ${clean(message)}` : '.'}`]);
  if (json)
    await printJson({ id: summary.id, stage: view.stage, item: view.item, state, cause, message, exitCode, outputs });
}

/** Whoever can reach a service or a shared ledger can write any owner's name there. */
function mayBeOthers({ settings }: Session, { owner, workspace }: Summary): boolean {
  const isShared = settings.isRemote || Boolean(settings.variables.AMLHERD_LEDGER?.trim());
  return isShared || workspace.name === SERVICE_WORKSPACE.name || owner !== (settings.owner ?? owner);
}

async function agree(deed: string, caution: string): Promise<void> {
  if (await confirm(deed, caution)) return;
  throw new Problem('invalid', {
    code: 'not_confirmed',
    message: 'Nothing was run.',
    remedy: 'Answer y, or add --yes.',
  });
}

/** What will run. Variables are shown too, since one such as `BASH_ENV` is as good as a command. */
function jobLines(job: AzureJob, { id }: Summary, view: ItemView, code: string | undefined): string[] {
  const texts = [...textsIn(job)];
  const commands = texts.filter(({ path }) => isCommand(path)).map(({ text }) => ownCommand(text).trim());
  const valuesUnder = (key: string): [string, string][] =>
    texts.flatMap(({ text, path }) => (path.at(-2) === key ? [[path.at(-1) ?? '', text]] : []));
  const params = ranWith(view);
  const isShown = ([name]: [string, string]): boolean =>
    !/^(PARAM|AMLHERD)_/.test(name) && !Object.keys(params).map(inputName).includes(name);
  const labelled = (label: string, key: string): string[] => {
    const values = showParams(Object.fromEntries(valuesUnder(key).filter(isShown)));
    return values ? [`${paint('dim', label)} ${values}`] : [];
  };
  return [
    `${paint('bold', itemInWords(nameOfItem(view)))} of ${id}  ${showChoice(view.jobLabel, params)}`.trimEnd(),
    ...indent([
      ...commands.flatMap((text) => cleanLines(text).split('\n')),
      ...labelled('inputs', 'inputs'),
      ...labelled('variables', 'environment_variables'),
      ...(code ? [`${paint('dim', 'code')} ${clean(code)}`] : []),
    ]),
  ];
}

async function fetchAll(fetches: Fetch[], yes = false): Promise<void> {
  const total = sum(fetches, ({ bytes }) => bytes);
  if (!yes && total > MOST_BYTES_UNASKED)
    await agree(`download ${bytesToWords(total)}`, '--datastore NAME=FOLDER gives the job a folder instead.');
  const draw = await openLive();
  let received = 0;
  for (const { perform } of fetches) {
    await perform((bytes) => {
      received += bytes;
      draw?.([`Downloaded ${bytesToWords(received)} of ${bytesToWords(total)}`]);
    });
  }
  closeLive();
}

/** With --json, standard output holds the one value alone. */
function outputPrinter(json = false): OnOutput {
  const decoders = new Map<string, StringDecoder>();
  let last: string | undefined;
  return async (log, bytes) => {
    const decoder = decoders.get(log) ?? new StringDecoder();
    decoders.set(log, decoder);
    // A lone command's one log needs no title.
    if (log !== last && log !== basename(MAIN_LOG)) note([paint('dim', `── ${clean(log)} ──`)]);
    last = log;
    const text = cleanLines(decoder.write(bytes));
    if (json) process.stderr.write(text);
    else await write(text);
  };
}
