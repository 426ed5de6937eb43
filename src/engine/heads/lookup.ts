// Batch ids, and finding a batch by what a user typed.

import { Problem } from '../../core/base/problem.ts';
import { type Random, randomText } from '../../core/base/random.ts';
import { isRunId } from '../../core/batch/ids.ts';
import { ANONYMOUS } from '../../core/batch/owner.ts';
import type { Head } from '../../core/state/head.ts';
import { batchOfMarker, type Ledger } from '../../ledger/ledger.ts';
import { digest } from '../../support/digest.ts';

const TIME_LENGTH = 8;
const RANDOM_LENGTH = 6;
/** A name that gave a shorter start to an id was not cut off. */
const SURELY_WHOLE = 32;

/** The name, then the time, so that ids sort by age without their heads being read, then a random part. */
export function newBatchId(name: string, now: number, random: Random): string {
  return `${slug(name)}-${now.toString(36).padStart(TIME_LENGTH, '0')}${randomText(random, RANDOM_LENGTH)}`;
}

/** Short enough for a tag key and an instance id, which have 100 characters each. */
function slug(name: string): string {
  const words = name.toLowerCase().replace(/[^a-z\d_]+/g, '-');
  return words.slice(0, 48).replace(/^[-_]+|-+$/g, '') || 'batch';
}

/** What orders ids by age. */
export const stampOf = (id: string): string => id.slice(-TIME_LENGTH - RANDOM_LENGTH);

export const timeOf = (id: string): number => Number.parseInt(stampOf(id).slice(0, TIME_LENGTH), 36);

/** False only if the batch's name cannot have this text in it, so that its head need not be read. */
export function mayHaveInName(id: string, text: string): boolean {
  const letters = (words: string): string => words.toLowerCase().replace(/[^a-z\d]/g, '');
  const start = id.slice(0, -stampOf(id).length);
  return start.length >= SURELY_WHOLE || letters(start).includes(letters(text));
}

export const mayBeNamed = (id: string, name: string): boolean => id === `${slug(name)}-${stampOf(id)}`;

export const newestFirst = (ids: string[]): string[] => ids.sort((a, b) => (stampOf(a) < stampOf(b) ? 1 : -1));

export const listBatchIds = async (ledger: Ledger): Promise<string[]> => newestFirst(await ledger.heads.list());

/** `reference` is an id, a unique prefix of one, or `@latest`, which is the caller's own. */
export async function findHead(ledger: Ledger, reference: string, caller = ANONYMOUS): Promise<Head> {
  const head =
    (await ledger.heads.read(reference)) ?? (await ledger.heads.read(await findId(ledger, reference, caller)));
  if (head && !head.deleted && !isRunId(head.id)) return head;
  throw noSuchBatch(reference);
}

/** Unless it is `@latest`, this reads no head, and so finds a batch whose head is damaged. */
export async function findId(ledger: Ledger, reference: string, caller = ANONYMOUS): Promise<string> {
  const ids = await listBatchIds(ledger);
  const prefix = reference.toLowerCase();
  if (prefix === '@latest') return (await latestOf(ledger, ids, caller)).id;
  const matches = ids.includes(reference) ? [reference] : ids.filter((id) => prefix && id.startsWith(prefix));
  if (matches.length > 1) {
    throw new Problem('invalid', {
      code: 'ambiguous_batch',
      message: `${matches.length} batches begin with ${reference}.`,
      remedy: `Name one of them: ${matches.slice(0, 5).join(', ')}${matches.length > 5 ? ', ...' : ''}`,
    });
  }
  if (matches[0]) return matches[0];
  throw noSuchBatch(reference);
}

/** A head that cannot be read is not passed over: it may be the one that was meant, and an older one would be acted on. */
async function latestOf(ledger: Ledger, ids: string[], owner: string): Promise<Head> {
  for (const id of ids) {
    const head = await ledger.heads.read(id);
    if (head?.owner === owner && !head.deleted) return head;
  }
  throw noBatch(ids.length > 0 ? `There is no batch whose owner is ${owner}.` : 'There is no batch yet.');
}

export const noSuchBatch = (reference: string): Problem => noBatch(`There is no batch ${reference}.`);

function noBatch(message: string): Problem {
  return new Problem('not_found', {
    code: 'no_such_batch',
    message,
    remedy: '`amlherd list` shows the batches that there are.',
  });
}

export const claimOfKey = (key: string): string => digest('key', key);

/** The batches that have not ended, with those that are just beginning or ending. */
export async function unfinishedIds(ledger: Ledger): Promise<string[]> {
  return [...new Set((await ledger.markers.list()).map(batchOfMarker))];
}

export async function unfinishedNamed({ ledger }: { ledger: Ledger }, name: string): Promise<Head[]> {
  const ids = await unfinishedIds(ledger);
  const heads = await Promise.all(ids.filter((id) => mayBeNamed(id, name)).map((id) => ledger.heads.read(id)));
  return heads.flatMap((head) => (head?.name === name && !head.end ? [head] : []));
}
