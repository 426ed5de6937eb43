// What the service stores beside batches: templates, schedules, triggers, and the messages that it could not handle.
import type { z } from 'zod';
import { type Collection, catalogOf, findStarter, sliceOf } from '../../batches/catalog/catalog.ts';
import { runSchedule } from '../../batches/catalog/schedules.ts';
import { echoOf } from '../../batches/queues/rejection.ts';
import { Problem } from '../../core/base/problem.ts';
import type { StarterKind } from '../../core/schedules/firings.ts';
import type { Services } from '../../engine/services.ts';
import type { Poisoned } from '../../ledger/records.ts';
import { asTemplate } from '../../spec/batch/stored-form.ts';
import * as f from '../../spec/document/fields.ts';
import { readSent } from '../../spec/read-sent.ts';
import { checkName, runBody, scheduleBody, triggerBody } from '../../spec/requests.ts';
import { accepted } from '../outcome.ts';
import { listReply, paging, type Route, route } from '../route.ts';
import * as schemas from '../schemas.ts';
import { idempotencyKey, keyHeader } from './batches.ts';

const params = { name: f.text };
const deleted = (): Response => new Response(null, { status: 204 });

interface CollectionRoutes<Sent> {
  noun: 'Template' | 'Schedule' | 'Trigger';
  collection(services: Services): Collection<Sent, unknown>;
  sent: z.ZodType;
  read(text: string, name: string): Promise<Sent>;
  shown: z.ZodType;
}

function collectionRoutes<Sent>({ noun, collection, sent, read, shown }: CollectionRoutes<Sent>): Route[] {
  const word = noun.toLowerCase();
  return [
    route({
      at: `GET /${word}s`,
      name: `list${noun}s`,
      summary: `List the ${word}s.`,
      query: paging,
      replies: { 200: ['A page of them.', schemas.listOf(shown)] },
      handle: async ({ services, request, query }) => listReply(request, await collection(services).list(query)),
    }),
    route({
      at: `PUT /${word}s/{name}`,
      name: `put${noun}`,
      summary: `Store a ${word}, in place of any other of that name.`,
      params,
      body: { schema: sent, read: (text, { name = '' }) => read(text, checkName(name)) },
      replies: { 200: [`The ${word}.`, shown] },
      handle: async ({ services, params, body }) => Response.json(await collection(services).put(params.name, body)),
    }),
    route({
      at: `GET /${word}s/{name}`,
      name: `get${noun}`,
      summary: `One ${word}.`,
      params,
      replies: { 200: [`The ${word}.`, shown] },
      handle: async ({ services, params }) => Response.json(await collection(services).get(params.name)),
    }),
    route({
      at: `DELETE /${word}s/{name}`,
      name: `delete${noun}`,
      summary: `Delete a ${word}. Batches that it started go on.`,
      params,
      replies: { 204: ['Deleted.'] },
      handle: ({ services, params }) => collection(services).delete(params.name).then(deleted),
    }),
  ];
}

const PAUSES = {
  schedule: { pause: 'Skip its firings until it is resumed.', resume: 'Let it fire again, from now on.' },
  trigger: { pause: 'Start no batch, and go on gathering.', resume: 'Let it start batches again.' },
};

const pauseRoutes = (kind: StarterKind, shown: z.ZodType): Route[] =>
  (['pause', 'resume'] as const).map((verb) =>
    route({
      at: `POST /${kind}s/{name}/${verb}`,
      name: `${verb}${kind === 'schedule' ? 'Schedule' : 'Trigger'}`,
      summary: PAUSES[kind][verb],
      params,
      replies: { 200: [`The ${kind}.`, shown] },
      handle: async ({ services, params }) => Response.json(await catalogOf(services)[`${kind}s`][verb](params.name)),
    }),
  );

const showPoisoned = ({ at, text, messageId }: Poisoned, id: string): z.output<typeof schemas.poisoned> => ({
  id,
  messageId,
  at: new Date(at).toISOString(),
  ...echoOf(text),
});

async function findPoisoned({ ledger }: Services, id: string): Promise<Poisoned> {
  const found = await ledger.poisoned.read(id);
  if (found) return found;
  const message = `No message is kept as ${id}.`;
  throw new Problem('not_found', { code: 'no_such_message', message, remedy: '/api/poisoned lists those that are.' });
}

export const catalogRoutes: Route[] = [
  ...collectionRoutes({
    noun: 'Template',
    collection: (services) => catalogOf(services).templates,
    sent: schemas.submission,
    read: (text, name) => asTemplate((holes) => readSent('submission', text, name, holes)),
    shown: schemas.template,
  }),
  ...collectionRoutes({
    noun: 'Schedule',
    collection: (services) => catalogOf(services).schedules,
    sent: scheduleBody,
    read: (text, name) => readSent('schedule', text, name),
    shown: schemas.schedule,
  }),
  ...pauseRoutes('schedule', schemas.schedule),
  route({
    at: 'POST /schedules/{name}/run',
    name: 'runSchedule',
    summary: "Start one slot's batch now. A slot that has a batch gives that.",
    params,
    headers: keyHeader,
    body: { schema: runBody, read: (text) => readSent('run', text) },
    replies: { 202: ['Accepted. Location tells how it ends, and needs no key.', schemas.summary] },
    async handle({ services, request, params, body }) {
      const state = await findStarter('schedule', services.ledger.schedules, params.name);
      return accepted(request, await runSchedule(services, state, { ...body, request: idempotencyKey(request) }));
    },
  }),
  ...collectionRoutes({
    noun: 'Trigger',
    collection: (services) => catalogOf(services).triggers,
    sent: triggerBody,
    read: (text, name) => readSent('trigger', text, name),
    shown: schemas.trigger,
  }),
  ...pauseRoutes('trigger', schemas.trigger),
  route({
    at: 'GET /poisoned',
    name: 'listPoisoned',
    summary: 'List the requests that reached the poison queue.',
    query: paging,
    replies: { 200: ['A page of them.', schemas.listOf(schemas.poisoned)] },
    handle: async ({ services, request, query }) =>
      listReply(request, await sliceOf(services.ledger.poisoned, showPoisoned, query)),
  }),
  route({
    at: 'GET /poisoned/{id}',
    name: 'getPoisoned',
    summary: 'One such request, with what may be a secret masked.',
    params: { id: f.text },
    replies: { 200: ['The request.', schemas.poisoned] },
    handle: async ({ services, params: { id } }) => Response.json(showPoisoned(await findPoisoned(services, id), id)),
  }),
  route({
    at: 'DELETE /poisoned/{id}',
    name: 'deletePoisoned',
    summary: 'Forget such a request.',
    params: { id: f.text },
    replies: { 204: ['Deleted.'] },
    async handle({ services, params: { id } }) {
      await findPoisoned(services, id);
      return services.ledger.poisoned.delete(id).then(deleted);
    },
  }),
];
