// What arrives on the queues. A handler that throws gets its message again after a pause, so a handler may throw only
// for a fault that can pass.

import { isTree } from '../../core/base/json.ts';
import { errorInWords, Problem } from '../../core/base/problem.ts';
import { isSendersFault } from '../../core/base/problem-report.ts';
import { blobIn } from '../../core/schedules/blobs.ts';
import type { Head } from '../../core/state/head.ts';
import { claimOfKey, noSuchBatch } from '../../engine/heads/lookup.ts';
import { hint } from '../../engine/hint.ts';
import type { Services } from '../../engine/services.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { readSent } from '../../spec/read-sent.ts';
import type { Action } from '../../spec/requests.ts';
import { digest } from '../../support/digest.ts';
import { noteBlobs } from '../catalog/arrivals.ts';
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

async function handleRequest(services: Services, message: Message): Promise<void> {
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

/** `maxDequeueCount` in host.json. */
const MAX_DELIVERIES = 10;

/**
 * The host moves a message that fails its last try to the poison queue, under a new id that its sender never saw. So
 * the last try reports the failure itself, and leaves the message to the host only if it cannot be kept.
 */
export async function handleDelivery(services: Services, message: Message, delivery: number): Promise<void> {
  try {
    await handleRequest(services, message);
  } catch (error) {
    if (!(delivery >= MAX_DELIVERIES)) throw error;
    await keepPoisoned(services, message, errorInWords(error));
  }
}

/** Keeps a message in the ledger, since on the poison queue it would expire unseen, and reports it. `fault` is the last. */
export async function keepPoisoned(services: Services, message: Message, fault?: string): Promise<void> {
  const { ledger, clock, log } = services;
  const id = digest(message.id).slice(0, 16);
  log?.({ event: 'request.poisoned', request: message.id, message: `/api/poisoned lists it. ${fault ?? ''}`.trim() });
  const report = (where: string): Promise<void> =>
    reject(
      services,
      message,
      new Problem('unavailable', {
        code: 'poisoned',
        message: `Every try at this message met a fault. ${where}`,
        remedy: "Find the fault in the service's log. Send the message again, under the same key if it had one.",
      }),
    );
  try {
    await ledger.poisoned.create(id, { at: clock.now(), text: message.text, messageId: fault && message.id });
  } catch (error) {
    if (fault) await report('It goes to the poison queue, and will be reported again under its id there.');
    throw error;
  }
  await report(`It is kept at /api/poisoned/${id}.`);
}

/** Takes a storage account's event, or a list of them. Anything else is dropped. */
export async function handleBlobEvents(services: Services, text: string): Promise<void> {
  const blobs = [parseJson(text)].flat().flatMap(blobIn);
  if (blobs.length > 0) await noteBlobs(services, blobs);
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
