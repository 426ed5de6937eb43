// Batch ids, and finding a batch by what a user typed.

import { Problem } from '../core/base/problem.ts';
import { type Random, randomText } from '../core/base/random.ts';
import { ANONYMOUS } from '../core/batch/owner.ts';
import type { Head } from '../core/state/head.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { digest } from '../support/digest.ts';

const TIME_LENGTH = 8;
const RANDOM_LENGTH = 6;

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

export const mayBeNamed = (id: string, name: string): boolean => id === `${slug(name)}-${stampOf(id)}`;

/** Newest first. */
export async function listBatchIds(ledger: Ledger): Promise<string[]> {
  return (await ledger.heads.list()).sort((a, b) => (stampOf(a) < stampOf(b) ? 1 : -1));
}

/** `reference` is an id, a unique prefix of one, or `@latest`, which is the caller's own. */
export async function findHead(ledger: Ledger, reference: string, caller = ANONYMOUS): Promise<Head> {
  const exact = await ledger.heads.read(reference);
  if (exact) return exact;
  const ids = await listBatchIds(ledger);
  const prefix = reference.toLowerCase();
  if (prefix === '@latest') return latestOf(ledger, ids, caller);
  const matches = ids.filter((id) => prefix && id.startsWith(prefix));
  if (matches.length > 1) {
    throw new Problem('invalid', {
      code: 'ambiguous_batch',
      message: `${matches.length} batches begin with ${reference}.`,
      remedy: `Name one of them: ${matches.slice(0, 5).join(', ')}${matches.length > 5 ? ', ...' : ''}`,
    });
  }
  const head = matches[0] && (await ledger.heads.read(matches[0]));
  if (head) return head;
  throw noSuchBatch(reference);
}

async function latestOf(ledger: Ledger, ids: string[], owner: string): Promise<Head> {
  for (const id of ids) {
    const head = await ledger.heads.read(id);
    if (head?.owner === owner) return head;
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
  return [...new Set((await ledger.markers.list()).map((marker) => marker.replace(/_\d+$/, '')))];
}

export async function unfinishedNamed({ ledger }: { ledger: Ledger }, name: string): Promise<Head[]> {
  const ids = await unfinishedIds(ledger);
  const heads = await Promise.all(ids.filter((id) => mayBeNamed(id, name)).map((id) => ledger.heads.read(id)));
  return heads.flatMap((head) => (head?.name === name && !head.end ? [head] : []));
}
