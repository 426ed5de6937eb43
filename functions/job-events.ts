import { app } from '@azure/functions';
import { handleJobEvents, textOf } from '../src/batches/queues/messages.ts';
import { QUEUES } from '../src/engine/services.ts';
import { queueOptions } from './queue-options.ts';
import { logTo, starterServicesOf } from './services.ts';

app.storageQueue('job-events', {
  ...queueOptions(QUEUES.jobEvents),
  // An event only saves waiting for the next poll, so an event that fails is not worth another try.
  handler: (body, context) =>
    handleJobEvents(starterServicesOf(context), textOf(body)).catch((error) =>
      logTo(context, { event: 'hint.dropped', message: String(error) }),
    ),
});
