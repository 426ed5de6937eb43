import { type Command, InvalidArgumentError, Option } from 'commander';
import type { DeleteRequest, Deletion } from '../../../batches/control/delete.ts';
import type { Herd } from '../../../batches/herd.ts';
import { allOf } from '../../../client/pages.ts';
import type { Session } from '../../../client/session.ts';
import { Problem } from '../../../core/base/problem.ts';
import { durationToMs } from '../../../core/base/time.ts';
import { clean } from '../../../support/printable.ts';
import { confirm } from '../../confirm.ts';
import { batchArgument } from '../../options.ts';
import { note, print, printJson, sayWarnings, warn } from '../../output.ts';
import { figure, indent, plural, table } from '../../show/text.ts';

const BATCHES_NAMED = 10;

interface Options {
  olderThan?: number;
  owner?: string;
  jobs?: boolean;
  state?: string[];
  name?: string[];
  keepRecord?: boolean;
  yes?: boolean;
  json?: boolean;
}

const list = (text: string, earlier: string[] = []): string[] => [...earlier, ...text.split(',').filter(Boolean)];

export function define(command: Command, session: Session): void {
  const olderThan = new Option('--older-than <duration>', 'in place of a batch: all that ended longer ago, as in 30d');
  command
    .addArgument(batchArgument().argOptional())
    .addOption(olderThan.argParser(age).conflicts('name'))
    .option('--owner <name>', 'with --older-than: only the batches of this owner')
    .option('--jobs', 'also delete its jobs from the workspace')
    .option('--state <states>', 'with --jobs: only those that are succeeded, failed or canceled', list)
    .option('--name <names>', 'with --jobs: only those with these names', list)
    .option('--keep-record', "with --jobs: keep the batch's record")
    .option('-y, --yes', 'do not ask')
    .action(async (batch: string | undefined, options: Options) => {
      const { jobs, state, name, keepRecord } = options;
      checkSelection(batch, options);
      const { herd } = await session.backend();
      const request = { jobs: jobs ? { states: state, names: name } : undefined, keepRecord };
      await (batch === undefined ? deleteOld(herd, request, options) : deleteOne(herd, batch, request, options));
    });
}

function age(text: string): number {
  if (durationToMs(text) >= 0) return durationToMs(text);
  throw new InvalidArgumentError('Give a duration with its unit, as in 30d.');
}

function checkSelection(batch: string | undefined, { olderThan, owner, jobs, state, name, keepRecord }: Options): void {
  const refuse = (message: string, remedy: string): never => {
    throw new Problem('invalid', { code: 'bad_selection', message, remedy });
  };
  if ((batch === undefined) === (olderThan === undefined))
    refuse('It is unclear what to delete.', 'Give either a batch, or --older-than DURATION.');
  if (owner !== undefined && (batch !== undefined || !owner.trim()))
    refuse('--owner narrows --older-than to one owner.', 'Give it a name and no batch, or leave it out.');
  if (!jobs && (state ?? name ?? keepRecord))
    refuse('--state, --name and --keep-record are about deleting jobs.', 'Add --jobs.');
}

async function deleteOne(herd: Herd, batch: string, request: DeleteRequest, { yes, json }: Options): Promise<void> {
  let deletion = await herd.delete(batch, { ...request, dryRun: true });
  if (describe(deletion)) {
    const isAgreed = yes || (await agreesTo(describe(deletion)));
    deletion = isAgreed ? await herd.delete(deletion.id, request) : { ...deletion, record: false, jobs: [] };
  }
  await (json ? printJson(deletion) : print([outcomeOf(describe(deletion))]));
}

async function deleteOld(herd: Herd, request: DeleteRequest, options: Options): Promise<void> {
  const { olderThan = 0, owner, yes, json } = options;
  const before = Date.now() - olderThan;
  const all = await allOf((cursor) => herd.list({ owner, cursor, limit: 500 }).then(sayWarnings));
  const old = all.filter(({ endedAt }) => endedAt && Date.parse(endedAt) <= before);
  const planned: Deletion[] = [];
  for (const { id } of old) {
    const deletion = request.jobs
      ? await herd.delete(id, { ...request, dryRun: true })
      : { id, record: true, jobs: [] };
    if (describe(deletion)) planned.push(deletion);
  }

  if (planned.length > 0 && !yes) {
    const ids = new Set(planned.map(({ id }) => id));
    const named = old.filter(({ id }) => ids.has(id)).slice(0, BATCHES_NAMED);
    const rows = named.map(({ id, state, endedAt = '', owner }) => [id, state, endedAt.slice(0, 10), clean(owner)]);
    note(
      indent([...table(rows), ...(ids.size > named.length ? [`and ${figure(ids.size - named.length)} older`] : [])]),
    );
  }
  const done: Deletion[] = [];
  for (const { id } of planned.length > 0 && (yes || (await agreesTo(describeAll(planned)))) ? planned : []) {
    done.push(...(await herd.delete(id, request).then((deletion) => [deletion], passOver)));
  }
  await (json ? printJson(done) : print([outcomeOf(describeAll(done))]));
}

/** Someone may have retried or deleted a batch while the question was open. */
function passOver(error: unknown): [] {
  if (!(error instanceof Problem) || !['conflict', 'not_found'].includes(error.kind)) throw error;
  warn(error.message);
  return [];
}

const outcomeOf = (what: string): string => (what ? `Deleted ${what}.` : 'Nothing was deleted.');

/** What a deletion removes, in words. The text is empty if nothing goes. */
function describe({ id, record, jobs }: Deletion): string {
  const parts = [record && 'the record', jobs.length > 0 && plural(jobs.length, 'job')].filter(Boolean);
  return parts.length > 0 ? `${parts.join(' and ')} of ${id}` : '';
}

function describeAll(deletions: Deletion[]): string {
  if (deletions.length < 2) return deletions[0] ? describe(deletions[0]) : '';
  const jobs = deletions.flatMap((deletion) => deletion.jobs).length;
  const parts = [deletions.some(({ record }) => record) && 'the records', jobs > 0 && plural(jobs, 'job')];
  return `${parts.filter(Boolean).join(' and ')} of ${figure(deletions.length)} batches`;
}

const agreesTo = (what: string): Promise<boolean> => confirm(`delete ${what}`, 'This cannot be undone.');
