import { app, type InvocationContext } from '@azure/functions';
import { handleDelivery, keepPoisoned, textOf } from '../src/batches/queues/messages.ts';
import type { Message } from '../src/batches/queues/rejection.ts';
import { QUEUES } from '../src/engine/services.ts';
import { queueOptions } from './queue-options.ts';
import { servicesOf, starterServicesOf } from './services.ts';

app.storageQueue('requests', {
  ...queueOptions(QUEUES.requests),
  handler: (body, context) =>
    handleDelivery(starterServicesOf(context), messageOf(body, context), Number(context.triggerMetadata?.dequeueCount)),
});

app.storageQueue('requests-poison', {
  ...queueOptions(`${QUEUES.requests}-poison`),
  handler: (body, context) => keepPoisoned(servicesOf(context), messageOf(body, context)),
});

const messageOf = (body: unknown, context: InvocationContext): Message => ({
  id: String(context.triggerMetadata?.id ?? context.invocationId),
  text: textOf(body),
});
