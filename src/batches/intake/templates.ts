// A template is a stored batch, with its code already uploaded, for senders that have no code and little room.

import { isDeepStrictEqual } from 'node:util';
import { mapTexts } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Batch, Submission } from '../../core/batch/batch.ts';
import { SAMPLE_ROWS } from '../../core/schedules/blobs.ts';
import { starterOf } from '../../core/schedules/firings.ts';
import { type Given, hasDates, placeDates, takerOfRows } from '../../core/schedules/placing.ts';
import type { Rows } from '../../core/space/space.ts';
import { FIRST_REVISION, type Head } from '../../core/state/head.ts';
import { claimOfKey } from '../../engine/heads/lookup.ts';
import type { Services } from '../../engine/services.ts';
import { readWholeSpec } from '../../engine/specs/revisions.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Template } from '../../ledger/records.ts';
import type { Holes } from '../../spec/batch/stored-form.ts';
import type { Warn } from '../../spec/document/places.ts';
import { readSent } from '../../spec/read-sent.ts';
import { digest } from '../../support/digest.ts';
import { type Started, startBatch } from './intake.ts';

export async function findTemplate(ledger: Ledger, name: string): Promise<Template> {
  const template = await ledger.templates.read(name.toLowerCase());
  if (template) return template;
  throw new Problem('not_found', {
    code: 'no_such_template',
    message: `There is no template ${name}.`,
    remedy: `Store it first: amlherd publish FILE --name ${name}`,
  });
}

interface Filling extends Given {
  /** For a batch that is to be stored again, and not started. */
  holes?: Holes | undefined;
  onWarning?: Warn | undefined;
}

/** What a submission comes to. The dates go in before `set`, and the rows after it. */
export async function toBatch(ledger: Ledger, submission: Submission, filling: Filling = {}): Promise<Batch> {
  const { dates, rows, holes, onWarning } = filling;
  const isTemplate = 'template' in submission;
  const stored = isTemplate ? (await findTemplate(ledger, submission.template)).batch : submission;
  const withSlot = (batch: Batch): Batch =>
    dates ? { ...batch, provenance: { ...batch.provenance, slot: dates } } : batch;
  if (!isTemplate && !rows && !(dates && hasDates(stored))) return withSlot(stored);
  const parts = { stored, set: isTemplate ? submission.set : undefined };
  const placed = dates ? mapTexts(parts, (text) => placeDates(text, dates)) : parts;
  const { batch, warnings } = await readSent('withSet', placed.stored, placed.set, { rows, holes });
  for (const line of warnings) onWarning?.(line);
  return withSlot(batch);
}

/**
 * What the correction in a retry comes to. If a schedule or a trigger started the batch, that is the stored form again,
 * and it is given the same dates or rows.
 */
export async function toCorrection(ledger: Ledger, { id, key }: Head, sent: Submission): Promise<Batch> {
  const kind = starterOf(key);
  const first = kind && (await readWholeSpec(ledger, id, FIRST_REVISION));
  const dates = first?.provenance?.slot;
  const own = 'template' in sent ? SAMPLE_ROWS : takerOfRows(sent).rows;
  const rows = first && kind === 'trigger' && isDeepStrictEqual(own, SAMPLE_ROWS) ? takerOfRows(first).rows : undefined;
  const batch = await toBatch(ledger, sent, { dates, rows: rows as Rows | undefined });
  // With no dates to give it, reading it again refuses it, and says where the placeholder is.
  return !dates && hasDates({ ...batch, rows: undefined })
    ? (await readSent('withSet', batch, undefined)).batch
    : batch;
}

interface SubmissionRequest {
  batch: Submission;
  key?: string | undefined;
  resume?: boolean | undefined;
  /** Hears of what may be a slip in a template's `set`. */
  onWarning?: Warn | undefined;
}

/** Starts what another system sent. It runs in the operator's workspace, and its content is not the sender's to say. */
export async function startSubmission(services: Services, request: SubmissionRequest): Promise<Started> {
  const { batch, key, resume, onWarning } = request;
  if (key === undefined || !('template' in batch)) {
    return startBatch(services, { batch: await toBatch(services.ledger, batch, { onWarning }), key, resume });
  }
  const values = Object.entries(batch.set ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  return startOnce(services, batch, key, digest('template', batch.template.toLowerCase(), values), { onWarning });
}

/** For a key that stands for what was asked, not for what that came to: the template may since have changed or gone. */
export async function startOnce(
  services: Services,
  sent: Submission,
  key: string,
  content: string,
  filling?: Filling,
): Promise<Started> {
  const { ledger } = services;
  const first = (await ledger.claims.read(claimOfKey(key)))?.head;
  const stored = first && (await readWholeSpec(ledger, first.id, first.revision).catch(ifJustDeleted));
  const batch = stored ?? (await toBatch(ledger, sent, filling));
  return startBatch(services, { batch, key, content });
}

function ifJustDeleted(error: unknown): undefined {
  if (!(error instanceof Problem) || error.code !== 'no_such_batch') throw error;
}
