// `run --queue`: the batch goes as a message, as it would from any other system, and is then found by its key.
import { randomUUID } from 'node:crypto';
import { createClient } from '../../api/client.ts';
import { startSubmission } from '../../batches/intake/templates.ts';
import type { Backend } from '../../client/backend.ts';
import type { Session } from '../../client/session.ts';
import { Problem } from '../../core/base/problem.ts';
import { MINUTE, SECOND } from '../../core/base/time.ts';
import type { Batch, Submission } from '../../core/batch/batch.ts';
import type { Summary } from '../../core/views/types.ts';
import { QUEUES } from '../../engine/services.ts';
import { queueSender, servicesFromSettings } from '../../hosting/deployed.ts';
import { parseBatch } from '../../spec/read-batch.ts';
import { check, key as keySchema } from '../../spec/requests.ts';
import { systemClock as clock } from '../../support/clock.ts';
import { digest } from '../../support/digest.ts';
import { clean } from '../../support/printable.ts';
import { namesStorage } from '../../support/storage-account.ts';
import { EXIT } from '../exit.ts';
import type { FollowOptions } from '../options.ts';
import { note, print, printJson } from '../output.ts';
import { plural } from '../show/text.ts';
import { followToEnd } from './follow.ts';
import { upload } from './start.ts';

/** A message holds 64 KiB, of which base64 takes a quarter. */
const MAX_MESSAGE_BYTES = 48 * 1024;
const PICKUP_MS = 5 * MINUTE;
/**
 * A service that is awake reads its queue every few seconds. One that has scaled to zero can take two minutes:
 * https://github.com/Azure/azure-functions-host/issues/10706
 */
const AWAKE_PICKUP_MS = 15 * SECOND;
const DETACHED_PICKUP_MS = 2.5 * MINUTE;

interface Request {
  key: string;
  owner: string | undefined;
  batch: Submission;
}

export async function runByQueue(
  session: Session,
  written: Batch,
  options: FollowOptions & { key?: string },
): Promise<void> {
  const { variables, owner } = session.settings;
  if (!namesStorage(variables)) {
    const remedy = "Set AzureWebJobsStorage to the service's storage account.";
    throw new Problem('invalid', { code: 'no_storage', place: '--queue', message: 'No queue is named.', remedy });
  }
  const key = check(keySchema, options.key ?? randomUUID());
  const backend = await session.backend();
  const request = await fitted(backend, { key, owner }, parseBatch((await upload(session, written)).batch));
  await queueSender(variables)(QUEUES.requests, request);
  const findIt = `Find it with: amlherd list --key ${clean(JSON.stringify(key))}`;
  session.farewell = () => ['Interrupted. The message is sent, and the service will start the batch.', findIt];
  note([`Sent to ${QUEUES.requests}.`]);

  const timeout = options.timeout ?? (options.detach ? performance.now() + DETACHED_PICKUP_MS : PICKUP_MS);
  const explaining = setTimeout(
    () => note(['Waiting: an idle service can take two minutes to wake.']),
    AWAKE_PICKUP_MS,
  );
  const found = await pickup(backend, key, timeout)
    .catch((error) => {
      // The message is sent, and a sender's role may allow nothing more.
      if (!options.detach || !(error instanceof Problem)) throw error;
    })
    .finally(() => clearTimeout(explaining));
  if (found) {
    await confirm(session, request, found);
    if ('template' in request.batch) await (await backend.catalog()).templates.delete(request.batch.template);
    note([`${options.detach ? 'Started' : 'Following'} ${found.id}: ${plural(found.counts.total, 'item')}.`]);
    return followToEnd(session, found, options);
  }
  if (!options.detach) process.exitCode = EXIT.unfinished;
  note([`Stopped waiting: the service was not seen to start it. A refusal would be on ${QUEUES.events}.`, findIt]);
  await (options.json ? printJson({ key }) : print([clean(key)]));
}

/** A batch that is too big for a message travels as a template. */
async function fitted(backend: Backend, names: Omit<Request, 'batch'>, batch: Batch): Promise<Request> {
  if (Buffer.byteLength(JSON.stringify({ ...names, batch })) <= MAX_MESSAGE_BYTES) return { ...names, batch };
  const template = `queued-${digest(names.key, batch).slice(0, 16)}`;
  await (await backend.catalog()).templates.put(template, batch);
  return { ...names, batch: { template } };
}

async function pickup({ herd, leastPauseMs = 0 }: Backend, key: string, timeout: number): Promise<Summary | undefined> {
  for (;;) {
    const [found] = (await herd.list({ key })).value;
    if (found || performance.now() >= timeout) return found;
    await clock.sleep(Math.min(leastPauseMs, timeout - performance.now()));
  }
}

/**
 * Throws if the key stands for an earlier batch, whose verdict is not this batch's. Asking the intake again shows which
 * it is.
 */
async function confirm({ settings: { variables } }: Session, request: Request, { workspace }: Summary): Promise<void> {
  const url = variables.AMLHERD_URL;
  if (url) await createClient({ url, key: variables.AMLHERD_KEY }).start(request);
  else await startSubmission({ ...servicesFromSettings(variables), defaultWorkspace: () => workspace }, request);
}
