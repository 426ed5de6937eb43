// What `publish`, `schedule` and `trigger` share.
import { type Command, Option } from 'commander';
import type { Starters } from '../batches/catalog/catalog.ts';
import { readBatchFile } from '../client/batch-file.ts';
import { allOf } from '../client/pages.ts';
import type { Session } from '../client/session.ts';
import { Problem } from '../core/base/problem.ts';
import type { Batch, Submission } from '../core/batch/batch.ts';
import type { StarterKind } from '../core/schedules/firings.ts';
import { SERVICE_WORKSPACE } from '../hosting/service-workspace.ts';
import { asTemplate, type Holes } from '../spec/batch/stored-form.ts';
import { parseBatch } from '../spec/read-batch.ts';
import { checkName } from '../spec/requests.ts';
import { upload } from './following/start.ts';
import { setOption } from './options.ts';
import { note, print, printJson, sayWarnings } from './output.ts';

type Sets = Record<string, string> | undefined;

/**
 * A file as the service will keep it: its code uploaded to where the service runs, and held to the service's rules.
 * With no `wanted`, it is for a template.
 */
export async function readForService(
  session: Session,
  file: string,
  set: Sets,
  wanted?: Holes,
): Promise<{ batch: Batch; holes: Holes }> {
  const { local, isRemote } = session.settings;
  const read = async (holes: Holes): Promise<[Batch, Holes]> => [
    await readBatchFile(session, file, { set, holes }),
    holes,
  ];
  const [batch, holes] = await (wanted ? read(wanted) : asTemplate(read));
  const uploaded = await upload(session, batch, local && !isRemote ? SERVICE_WORKSPACE : undefined);
  return { batch: parseBatch(uploaded.batch, { holes }), holes };
}

export interface StarterOptions {
  file?: string;
  template?: string;
  set?: Record<string, string>;
  json?: boolean;
}

export const addStarterOptions = (command: Command): Command =>
  command
    .option('--template <name>', 'start this template')
    .addOption(new Option('--file <file>', 'start this file, as it is now').conflicts('template'))
    .addOption(setOption())
    .option('--local', 'for `amlherd serve --local`');

export async function submissionOf(session: Session, options: StarterOptions, holes: Holes): Promise<Submission> {
  const { file, template, set } = options;
  if (template !== undefined) return { template, set };
  if (file !== undefined) return (await readForService(session, file, set, holes)).batch;
  throw usage('--template NAME or --file FILE');
}

/** Refuses an option of another action, which would otherwise seem to have had an effect. */
export function checkOnlyFor(action: string, wanted: string, options: object, names: string[], form: string): void {
  const stray = action === wanted ? undefined : names.find((name) => name in options);
  if (!stray) return;
  const message = `--${stray.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)} has no meaning for ${action}.`;
  throw new Problem('invalid', { code: 'bad_usage', message, remedy: `Write: ${form}` });
}

export const STARTER_ACTIONS = ['list', 'show', 'set', 'pause', 'resume', 'delete'] as const;

interface Managed<Sent, Shown> {
  kind: StarterKind;
  starters: Starters<Sent, Shown>;
  read(): Promise<Sent>;
  table(all: Shown[]): string[];
  lines(shown: Shown): string[];
}

export async function manage<Sent, Shown>(
  session: Session,
  { kind, starters, read, table, lines }: Managed<Sent, Shown>,
  action: (typeof STARTER_ACTIONS)[number],
  name: string | undefined,
  json: boolean | undefined,
): Promise<void> {
  if (action === 'list') {
    const all = await allOf((cursor) => starters.list({ cursor }).then(sayWarnings));
    if (json) return printJson(all);
    return all.length > 0 ? print(table(all)) : note([`No ${kind}s. \`amlherd ${kind} --help\` shows how to set one.`]);
  }
  if (name === undefined) throw usage(`amlherd ${kind} ${action} NAME`);
  if (action === 'delete') {
    await starters.delete(name);
    return json ? printJson({ deleted: name }) : print([`Deleted the ${kind} ${name}.`]);
  }
  const shown = await (action === 'set'
    ? starters.put(checkName(name), await read())
    : starters[action === 'show' ? 'get' : action](name));
  await (json ? printJson(shown) : print(lines(shown)));
  if (!session.settings.isRemote) note([UNSERVED[kind]]);
}

const UNSERVED = {
  schedule: 'It starts batches only while `amlherd serve` runs in this folder.',
  trigger: "It will hear of no blob: events come by a storage account's queue. Set AMLHERD_URL or AzureWebJobsStorage.",
};

export const usage = (form: string): Problem =>
  new Problem('invalid', { code: 'bad_usage', message: 'Part of the command is missing.', remedy: `Write: ${form}` });
