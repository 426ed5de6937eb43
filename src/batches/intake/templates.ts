// A template is a stored batch, with its code already uploaded, for senders that have no code and little room.

import { Problem } from '../../core/base/problem.ts';
import type { Batch, Submission } from '../../core/batch/batch.ts';
import { claimOfKey } from '../../engine/lookup.ts';
import { readWholeSpec } from '../../engine/revisions.ts';
import type { Services } from '../../engine/services.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Template } from '../../ledger/records.ts';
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

export async function toBatch(ledger: Ledger, submission: Submission, onWarning?: Warn): Promise<Batch> {
  if (!('template' in submission)) return submission;
  const template = await findTemplate(ledger, submission.template);
  const { batch, warnings } = await readSent('withSet', template.batch, submission.set);
  for (const line of warnings) onWarning?.(line);
  return batch;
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
    return startBatch(services, { batch: await toBatch(services.ledger, batch, onWarning), key, resume });
  }
  const values = Object.entries(batch.set ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  return startOnce(services, batch, key, digest('template', batch.template.toLowerCase(), values), onWarning);
}

/** For a key that stands for what was asked, not for what that came to: the template may since have changed or gone. */
export async function startOnce(
  services: Services,
  sent: Submission,
  key: string,
  content: string,
  onWarning?: Warn,
): Promise<Started> {
  const { ledger } = services;
  const first = (await ledger.claims.read(claimOfKey(key)))?.head;
  const stored = first && (await readWholeSpec(ledger, first.id, first.revision).catch(ifJustDeleted));
  const batch = stored ?? (await toBatch(ledger, sent, onWarning));
  return startBatch(services, { batch, key, content });
}

function ifJustDeleted(error: unknown): undefined {
  if (!(error instanceof Problem) || error.code !== 'no_such_batch') throw error;
}
