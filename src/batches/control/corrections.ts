// Compares a corrected batch with the stored one. Its items must be the same, but for values that have no result yet.

import { isDeepStrictEqual } from 'node:util';
import { mapValues, own } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { countItems, isUnlisted, itemAt } from '../../core/batch/layout.ts';
import { isAdaptive } from '../../core/results/propose.ts';
import type { Corrections } from '../../core/state/corrections.ts';
import type { Head } from '../../core/state/head.ts';
import { type Item, liveAttempt } from '../../core/state/item.ts';
import { PAGE_SIZE, type Page, pageOf } from '../../core/state/page.ts';
import { splitBatch } from '../../core/state/policy.ts';
import { readPage } from '../../engine/pages/pages.ts';
import { readWholeSpec } from '../../engine/specs/revisions.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { digest } from '../../support/digest.ts';

/** Corrections travel in the head, which is written in every round until the pages have them. */
const MAX_CHARACTERS = 1_000_000;
const MAX_NAMED = 5;

/** Gives the values in which `batch` differs, if any, and throws if it differs in a way that a retry cannot follow. */
export async function findCorrections(ledger: Ledger, head: Head, batch: Batch): Promise<Corrections | undefined> {
  const stored = await readWholeSpec(ledger, head.id, head.revision);
  const [before, after] = [partsOf(stored), partsOf(batch)];
  if (before.frame !== after.frame) {
    throw otherItems(
      head,
      'They differ in the number of jobs, or in `then`, the stages, the search, the metric or the like.',
    );
  }
  if (before.values === after.values) return undefined;
  if (batch.chunk || isAdaptive(batch) || isUnlisted(batch) || isUnlisted(stored)) {
    throw otherItems(head, 'Values cannot change in chunks, in an adaptive search, or before a datastore is listed.');
  }
  const [had, has] = [countItems(stored), countItems(batch)];
  if (has !== had) {
    const odd = `item ${Math.min(had, has)} would be ${has > had ? 'new' : 'gone'}`;
    throw otherItems(head, `They have ${has} and it has ${had}, so ${odd}.`);
  }

  const corrections: Corrections = {};
  const refusals: string[] = [];
  let page: Page | undefined;
  for (let number = 0, size = 0; number < has && refusals.length <= MAX_NAMED; number++) {
    const [was, now] = [itemAt(stored, number).params, itemAt(batch, number).params];
    if (isDeepStrictEqual(was, now)) continue;
    if (page?.number !== pageOf(number)) page = await readPage(ledger, head, pageOf(number));
    const item = page.items[number % PAGE_SIZE] as Item;
    const why = whySettled(item);
    if (why && !isDeepStrictEqual(item.params, now)) {
      refusals.push(`Item ${number} ${why} ${difference(item.params, now)}.`);
    }
    corrections[number] = now;
    size += JSON.stringify(now).length;
    if (size > MAX_CHARACTERS) throw otherItems(head, 'The items that differ have over 1 MB of values.');
  }
  if (refusals.length === 0) return corrections;
  const more = refusals.length > MAX_NAMED ? ['More differ.'] : [];
  throw otherItems(head, [...refusals.slice(0, MAX_NAMED), ...more].join(' '));
}

function partsOf(spec: Batch): { frame: string; values: string } {
  const {
    name: _name,
    group: _group,
    secrets: _secrets,
    stage: _stage,
    stages,
    jobs,
    then,
    ...source
  } = splitBatch(spec).work;
  const { rows, matrix, exclude, ...rest } = source;
  return {
    frame: digest(
      jobs.length,
      Boolean(then),
      rest,
      mapValues(stages, ({ needs }) => needs),
    ),
    values: digest({ rows, matrix, exclude }),
  };
}

function whySettled(item: Item): string | undefined {
  if (liveAttempt(item)) return 'is running with';
  if (item.state === 'stopped') return 'was stopped early with';
  return item.state === 'succeeded' ? 'succeeded with' : undefined;
}

function difference(was: Params, now: Params): string {
  const name = Object.keys({ ...was, ...now }).find((name) => own(was, name) !== own(now, name)) ?? '';
  const show = (value: string | undefined): string => (value === undefined ? `no ${name}` : `${name}=${value}`);
  return `${show(own(was, name))}, and would have ${show(own(now, name))}`;
}

const otherItems = ({ id, stage }: Head, how: string): Problem =>
  new Problem('invalid', {
    code: 'other_items',
    message: `A retry may correct the jobs and settings of ${stage ? `the stage ${stage.name}` : id}, but these have other items. ${how}`,
    remedy: 'Change only values of items that did not succeed, or run this as a new batch, perhaps with `reuse: true`.',
  });
