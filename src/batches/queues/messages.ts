// What arrives on the queues. A handler that throws gets its message again after a pause, so a handler may throw only
// for a fault that can pass.

import { isTree } from '../../core/base/json.ts';
import { Problem } from '../../core/base/problem.ts';
import { isSendersFault } from '../../core/base/problem-report.ts';
import type { Head } from '../../core/state/head.ts';
import { hint } from '../../engine/hint.ts';
import { claimOfKey, noSuchBatch } from '../../engine/lookup.ts';
import type { Services } from '../../engine/services.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { readSent } from '../../spec/read-sent.ts';
import type { Action } from '../../spec/requests.ts';
import { digest } from '../../support/digest.ts';
import { cancelBatch, retryBatch } from '../control/control.ts';
import { startSubmission } from '../intake/templates.ts';
import { type Message, reject } from './rejection.ts';

/** A message's text, from its bytes, or from whatever the Functions library has made of it. */
export function textOf(body: unknown): string {
  const text = Buffer.isBuffer(body) || typeof body === 'string' ? body.toString() : (JSON.stringify(body) ?? '');
  // Some senders use base64 and some do not. No plain request looks like base64, since each holds a colon.
  const decoded = /^[\w+/\r\n-]+=*$/.test(text.trimEnd()) ? Buffer.from(text, 'base64').toString() : '';
  return decoded.includes(':') ? decoded : text;
}

export async function handleRequest(services: Services, message: Message): Promise<void> {
  try {
    const request = await readSent('message', message.text);
    if ('action' in request) {
      const { id } = await targetOf(services.ledger, request);
      const act = request.action === 'retry' ? retryBatch : cancelBatch;
      await act(services, id, { items: request.items, request: message.id });
    } else {
      const { batch, key = message.id, owner } = request;
      await startSubmission({ ...services, caller: owner }, { batch, key });
    }
  } catch (error) {
    if (!isSendersFault(error)) throw error;
    await reject(services, message, error);
  }
}

/**
 * The batch that an action names. Neither a prefix nor `@latest` will do, since a message that is delivered again could
 * then name another batch.
 */
async function targetOf(ledger: Ledger, { id = '', key }: Action): Promise<Head> {
  const head = await (key === undefined
    ? ledger.heads.read(id)
    : ledger.claims.read(claimOfKey(key)).then((claim) => claim?.head));
  if (head) return head;
  throw noSuchBatch(key === undefined ? `with the id ${JSON.stringify(id)}` : `with the key ${JSON.stringify(key)}`);
}

/** Moves a message from the poison queue, where it would expire unseen, to the ledger, and reports it. */
export async function keepPoisoned(services: Services, message: Message): Promise<void> {
  const id = digest(message.id).slice(0, 16);
  await services.ledger.poisoned.create(id, { at: services.clock.now(), text: message.text });
  const problem = new Problem('unavailable', {
    code: 'poisoned',
    message: `Every try at this message met a fault. It is kept at /api/poisoned/${id}.`,
    remedy: "Find the fault in the service's log. Send the message again, under the same key if it had one.",
  });
  await reject(services, message, problem);
}

/** Takes an Azure ML event in Event Grid's schema or as a CloudEvent, or a list of them. Anything else is dropped. */
export async function handleJobEvents(services: Services, text: string): Promise<void> {
  for (const job of new Set([parseJson(text)].flat().flatMap(jobNamedBy))) await hint(services, job);
}

/** An event with one of these statuses frees no slot, and polling the job for each would outrun the read budget. */
const UNDER_WAY = /^(NotStarted|Starting|Provisioning|Preparing|Queued|Running|Finalizing|CancelRequested)$/i;

/** Azure's documents spell keys and statuses in either case: https://learn.microsoft.com/azure/event-grid/event-schema-machine-learning */
function jobNamedBy(event: unknown): string[] {
  if (!isTree(event)) return [];
  const data = new Map(Object.entries(Object(event.data)).map(([name, value]) => [name.toLowerCase(), value]));
  const status = data.get('runstatus');
  if (typeof status === 'string' && UNDER_WAY.test(status)) return [];
  const job = data.get('runid') ?? (typeof event.subject === 'string' && /\/runs\/([^/]+)$/.exec(event.subject)?.[1]);
  return typeof job === 'string' ? [job] : [];
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
