// Acting on a batch. An Idempotency-Key makes a cancel or a retry that is sent twice count once.
import { retryBatch } from '../../batches/control/control.ts';
import { type DeleteRequest, deleteBatch } from '../../batches/control/delete.ts';
import { herdOf } from '../../batches/herd.ts';
import { MINUTE } from '../../core/base/time.ts';
import type { Services } from '../../engine/services.ts';
import * as f from '../../spec/document/fields.ts';
import { readSent } from '../../spec/read-sent.ts';
import { cancelBody, deleteBody, retryBody, updateBody } from '../../spec/requests.ts';
import { accepted } from '../outcome.ts';
import { type Route, route } from '../route.ts';
import * as schemas from '../schemas.ts';
import { batchParams, idempotencyKey, keyHeader } from './batches.ts';

/**
 * The name under which an action counts once. It includes the verb because a pipeline may send its run's id as the key
 * of every call, and its retry is no repeat of its cancel.
 */
function nameOf(verb: string, request: Request): string | undefined {
  const key = idempotencyKey(request);
  return key && `${verb} ${key}`;
}

/** Azure's front end gives up on a request after 230 seconds. */
const DELETING_MS = 3 * MINUTE;
const GOES_ON = 'Time ran out, and the service goes on. The same request again waits for more of it.';

async function deleteInTime(services: Services, batch: string, request: DeleteRequest): Promise<Response> {
  const deletion = await deleteBatch(services, batch, request, DELETING_MS);
  return Response.json(deletion, { status: deletion.remaining ? 202 : 200 });
}

export const controlRoutes: Route[] = [
  route({
    at: 'POST /batches/{id}/cancel',
    name: 'cancelBatch',
    summary: 'Cancel a batch, or some of its items. It stays running until Azure has confirmed.',
    params: batchParams,
    headers: keyHeader,
    body: { schema: cancelBody, read: (text) => readSent('cancel', text) },
    replies: { 200: ['The summary.', schemas.summary] },
    handle: async ({ services, request, params, body }) =>
      Response.json(await herdOf(services).cancel(params.id, { ...body, request: nameOf('cancel', request) })),
  }),
  route({
    at: 'POST /batches/{id}/pause',
    name: 'pauseBatch',
    summary: 'Start no more jobs. Those that are live go on.',
    params: batchParams,
    replies: { 200: ['The summary.', schemas.summary] },
    handle: async ({ services, params }) => Response.json(await herdOf(services).pause(params.id)),
  }),
  route({
    at: 'POST /batches/{id}/resume',
    name: 'resumeBatch',
    summary: 'Go on after a pause.',
    params: batchParams,
    replies: { 200: ['The summary.', schemas.summary] },
    handle: async ({ services, params }) => Response.json(await herdOf(services).resume(params.id)),
  }),
  route({
    at: 'POST /batches/{id}/retry',
    name: 'retryBatch',
    summary: 'Run again what did not succeed, or the named items. `batch` or `set` corrects the code or the settings.',
    params: batchParams,
    headers: keyHeader,
    body: { schema: retryBody, read: (text) => readSent('retry', text) },
    replies: { 202: ['Accepted, with a Location as for a start.', schemas.accepted] },
    async handle({ services, request, params, body }) {
      const retry = { ...body, request: nameOf('retry', request) };
      return accepted(request, await retryBatch(services, params.id, retry));
    },
  }),
  route({
    at: 'PATCH /batches/{id}',
    name: 'updateBatch',
    summary: 'Change the settings of an unfinished batch.',
    params: batchParams,
    body: { schema: updateBody, read: (text) => readSent('update', text) },
    replies: { 200: ['The summary.', schemas.summary] },
    handle: async ({ services, params, body }) => Response.json(await herdOf(services).update(params.id, body)),
  }),
  route({
    at: 'DELETE /batches/{id}',
    name: 'deleteBatch',
    summary: "Delete a finished batch's record, and with `jobs=true` its jobs too.",
    params: batchParams,
    query: { jobs: f.flag },
    replies: { 200: ['What was deleted.', schemas.deletion], 202: [GOES_ON, schemas.deletion] },
    handle: ({ services, params, query }) => deleteInTime(services, params.id, { jobs: query.jobs ? {} : undefined }),
  }),
  // A proxy may drop the body of a DELETE, and with it the `dryRun` or the selection.
  route({
    at: 'POST /batches/{id}/delete',
    name: 'deleteSelection',
    summary: 'Delete as DELETE does, but choose jobs by state or name, keep the record, or only ask what would go.',
    params: batchParams,
    body: { schema: deleteBody, read: (text) => readSent('delete', text) },
    replies: { 200: ['What was deleted, or would be.', schemas.deletion], 202: [GOES_ON, schemas.deletion] },
    handle: ({ services, params, body }) => deleteInTime(services, params.id, body),
  }),
];
