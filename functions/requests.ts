import { app, type InvocationContext } from '@azure/functions';
import { handleRequest, keepPoisoned, textOf } from '../src/batches/queues/messages.ts';
import type { Message } from '../src/batches/queues/rejection.ts';
import { QUEUES } from '../src/engine/services.ts';
import { queueOptions } from './queue-options.ts';
import { logTo, servicesOf, starterServicesOf } from './services.ts';

app.storageQueue('requests', {
  ...queueOptions(QUEUES.requests),
  handler: (body, context) => handleRequest(starterServicesOf(context), messageOf(body, context)),
});

app.storageQueue('requests-poison', {
  ...queueOptions(`${QUEUES.requests}-poison`),
  async handler(body, context) {
    const message = messageOf(body, context);
    logTo(context, { event: 'request.poisoned', request: message.id, message: '/api/poisoned lists it.' });
    await keepPoisoned(servicesOf(context), message);
  },
});

const messageOf = (body: unknown, context: InvocationContext): Message => ({
  id: String(context.triggerMetadata?.id ?? context.invocationId),
  text: textOf(body),
});
