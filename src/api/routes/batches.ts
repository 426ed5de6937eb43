// Starting batches and looking at them.

import { z } from 'zod';
import { examineOthers, examineWorkspace } from '../../azureml/checks/findings.ts';
import { retryBatch } from '../../batches/control/control.ts';
import { herdOf } from '../../batches/herd.ts';
import { checkIn } from '../../batches/intake/check-and-upload.ts';
import { startSubmission, toBatch } from '../../batches/intake/templates.ts';
import type { BatchQuery, ItemQuery } from '../../batches/queries/query.ts';
import { USAGE_KEYS, type UsageQuery } from '../../batches/queries/usage.ts';
import { Problem } from '../../core/base/problem.ts';
import { nameOfItem } from '../../core/batch/ids.ts';
import { checkListed } from '../../core/batch/targets.ts';
import { ITEM_STATES } from '../../core/state/item.ts';
import { retryOfEnding } from '../../core/views/retry-of-ending.ts';
import { summarize } from '../../core/views/summary.ts';
import { BATCH_STATES } from '../../core/views/types.ts';
import { checkChannels } from '../../engine/notices.ts';
import { checkAdoption } from '../../engine/tasks/prepare.ts';
import { label } from '../../spec/batch/batch-schema.ts';
import * as f from '../../spec/document/fields.ts';
import { readSent } from '../../spec/read-sent.ts';
import { check, key, keyedSubmission, since } from '../../spec/requests.ts';
import { accepted } from '../outcome.ts';
import { listReply, paging, type Route, route, type ShapeOf } from '../route.ts';
import * as schemas from '../schemas.ts';

export const batchParams = {
  id: f.text.meta({
    description: 'An id, a unique prefix of one, or `@latest`: the newest of the owner that `x-amlherd-owner` names.',
  }),
};
export const itemParams = { ...batchParams, n: f.whole(0) };
export const stageQuery = { stage: f.filledText.meta({ description: 'In a batch with stages: which one.' }) };
export const keyHeader = { 'Idempotency-Key': key };

export function idempotencyKey(request: Request): string | undefined {
  const sent = { 'Idempotency-Key': request.headers.get('idempotency-key') ?? undefined };
  return check(z.object(keyHeader).partial(), sent)['Idempotency-Key'];
}

export const batchRoutes: Route[] = [
  route({
    at: 'POST /batches',
    name: 'startBatch',
    summary: 'Start a batch. The same key gives the same batch, and 409 if the content differs.',
    query: {
      resume: f.flag.meta({ description: 'With no key: join an unfinished batch of the same content.' }),
      retry: f.flag.meta({ description: 'With a key: if its batch has ended, run again what did not succeed.' }),
    },
    headers: keyHeader,
    body: { schema: z.union([schemas.submission, keyedSubmission]), read: (text) => readSent('start', text) },
    replies: { 202: ['Accepted. Location tells how it ends, and needs no key.', schemas.accepted] },
    async handle({ services, request, query, body }) {
      const key = idempotencyKey(request) ?? body.key;
      if (key !== (body.key ?? key)) {
        const message = 'The Idempotency-Key header and the "key" in the body differ.';
        throw new Problem('invalid', { code: 'two_keys', message, remedy: 'Send one of them.' });
      }
      if (query.retry && key === undefined) {
        const remedy = 'Send an Idempotency-Key, or use POST /api/batches/{id}/retry.';
        throw new Problem('invalid', { code: 'no_key', message: '?retry needs a key to find its batch by.', remedy });
      }
      const asked = { ...services, caller: body.owner ?? services.caller };
      const onWarning = (line: string): number => body.warnings.push(line);
      const { head } = await startSubmission(asked, { batch: body.batch, key, resume: query.resume, onWarning });
      const retry = query.retry && retryOfEnding(summarize(head));
      return accepted(request, retry ? await retryBatch(asked, head.id, retry) : head, body.warnings);
    },
  }),
  route({
    at: 'POST /workspace/check',
    name: 'checkBatch',
    summary: 'Check that what a batch names exists, and that its clusters are large enough. Nothing is started.',
    body: { schema: schemas.submission, read: (text) => readSent('submission', text, undefined, { dates: true }) },
    replies: { 200: ['Nothing was found wrong.', schemas.check] },
    async handle({ services, body }) {
      const batch = await toBatch(services.ledger, body);
      checkChannels(services, batch);
      checkListed(batch, services.defaultWorkspace(), services.workspaces);
      const workspace = await services.connect(services.defaultWorkspace());
      const computes = await checkIn(workspace, batch);
      await checkAdoption(services, workspace, batch);
      return Response.json({ computes });
    },
  }),
  route({
    at: 'POST /workspace/doctor',
    name: 'checkAccess',
    summary: "Try the workspace, its storage, Run History and MLflow as the service's identity. Nothing is changed.",
    replies: { 200: ['What each check found.', schemas.listOf(schemas.finding)] },
    async handle({ services }) {
      const workspace = await services.connect(services.defaultWorkspace());
      const assignee = 'THE_APPS_IDENTITY';
      const findings = [
        examineWorkspace(workspace, assignee),
        examineOthers(workspace, services.workspaces ?? [], assignee),
      ];
      return Response.json({ value: (await Promise.all(findings)).flat() });
    },
  }),
  route({
    at: 'GET /batches',
    name: 'listBatches',
    summary: 'List batches, newest first.',
    query: {
      state: f.oneOf(...BATCH_STATES),
      key,
      owner: label,
      name: f.text,
      since,
      ...paging,
    } satisfies ShapeOf<BatchQuery>,
    replies: { 200: ['A page of them.', schemas.listOf(schemas.summary)] },
    handle: async ({ services, request, query }) => listReply(request, await herdOf(services).list(query)),
  }),
  route({
    at: 'GET /batches/{id}',
    name: 'getBatch',
    summary: "A batch's summary.",
    params: batchParams,
    replies: { 200: ['The summary.', schemas.summary] },
    handle: async ({ services, params }) => Response.json(await herdOf(services).get(params.id)),
  }),
  route({
    at: 'GET /batches/{id}/items',
    name: 'listItems',
    summary: "List a batch's items: in their order, or with `order=rank` the best first.",
    params: batchParams,
    query: {
      ...stageQuery,
      state: f.oneOf(...ITEM_STATES),
      order: f.oneOf('item', 'rank'),
      partial: f.flag,
      ...paging,
    } satisfies ShapeOf<ItemQuery>,
    replies: { 200: ['A page of them.', schemas.listOf(schemas.item)] },
    handle: async ({ services, request, params, query }) =>
      listReply(request, await herdOf(services).items(params.id, query)),
  }),
  route({
    at: 'GET /batches/{id}/items/{n}',
    name: 'getItem',
    summary: 'One item, with its attempts.',
    params: itemParams,
    query: stageQuery,
    replies: { 200: ['The item.', schemas.item] },
    handle: async ({ services, params, query }) =>
      Response.json(await herdOf(services).item(params.id, nameOfItem({ ...query, item: params.n }))),
  }),
  route({
    at: 'GET /batches/{id}/items/{n}/job',
    name: 'getItemJob',
    summary: 'An item as an Azure ML job of its own, with the values and versions that it last ran with.',
    params: itemParams,
    query: stageQuery,
    replies: { 200: ['The job, as its YAML file would describe it.', schemas.job] },
    handle: async ({ services, params, query }) =>
      Response.json(await herdOf(services).job(params.id, nameOfItem({ ...query, item: params.n }))),
  }),
  route({
    at: 'GET /batches/{id}/failures',
    name: 'listFailures',
    summary: "A batch's failures, grouped by cause.",
    params: batchParams,
    replies: { 200: ['The largest group first.', schemas.listOf(schemas.failureGroup)] },
    handle: async ({ services, params }) => Response.json({ value: await herdOf(services).failures(params.id) }),
  }),
  route({
    at: 'GET /usage',
    name: 'getUsage',
    summary: 'Node-hours and estimated cost, by owner, name or compute, of the batches started since some time.',
    query: { by: f.oneOf(...USAGE_KEYS), since } satisfies ShapeOf<UsageQuery>,
    replies: { 200: ['The most node-hours first.', schemas.listOf(schemas.usage)] },
    handle: async ({ services, request, query }) => listReply(request, await herdOf(services).usage(query)),
  }),
  route({
    at: 'GET /workspace',
    name: 'getWorkspace',
    summary: 'Where new batches run, and so where their code must be uploaded.',
    replies: { 200: ['The workspace.', schemas.workspace] },
    handle: async ({ services }) => Response.json(services.defaultWorkspace()),
  }),
];
