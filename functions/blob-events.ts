import { app } from '@azure/functions';
import { handleBlobEvents, textOf } from '../src/batches/queues/messages.ts';
import { QUEUES } from '../src/engine/services.ts';
import { queueOptions } from './queue-options.ts';
import { servicesOf } from './services.ts';

// An event fails only while the ledger does, and must not be lost for that. On the poison queue it is tried until it expires.
for (const suffix of ['', '-poison']) {
  app.storageQueue(`blob-events${suffix}`, {
    ...queueOptions(`${QUEUES.blobEvents}${suffix}`),
    handler: (body, context) => handleBlobEvents(servicesOf(context), textOf(body)),
  });
}
