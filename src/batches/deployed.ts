import { connector, type Variables, workspaceNamedBy } from '../azureml/connector.ts';
import { parseCaps } from '../core/caps.ts';
import { BlobStore } from '../ledger/blob-store.ts';
import { Ledger } from '../ledger/ledger.ts';
import type { Store } from '../ledger/store.ts';
import { systemClock } from '../support/clock.ts';
import { secureRandom } from '../support/random.ts';
import { blobService, queueService, storageProblem } from '../support/storage-account.ts';
import { QUEUES, type Services } from './services.ts';

const CONTAINER = 'amlherd';

/** The services of an app whose ledger and queues are in the storage account that `AzureWebJobsStorage` names. */
export function servicesFromSettings(variables: Variables): Services {
  const send = queueSender(variables);
  return {
    ledger: new Ledger(blobStore(variables)),
    clock: systemClock,
    random: secureRandom,
    caps: parseCaps(variables.AMLHERD_CAPS),
    defaultWorkspace: () => workspaceNamedBy(variables),
    connect: connector(variables),
    publish: (event) => send(QUEUES.events, event),
  };
}

function blobStore(variables: Variables): Store {
  const store = once(async () => new BlobStore((await blobService(variables)).getContainerClient(CONTAINER)));
  return {
    read: async (key) => (await store()).read(key).catch(storageProblem),
    write: async (key, text, etag) => (await store()).write(key, text, etag).catch(storageProblem),
    list: async (folder) => (await store()).list(folder).catch(storageProblem),
    delete: async (key) => (await store()).delete(key).catch(storageProblem),
  };
}

/** Sends JSON as base64, which a queue trigger expects unless it is told otherwise. Creates a queue that is missing. */
export function queueSender(variables: Variables): (queueName: string, message: unknown) => Promise<void> {
  const service = once(() => queueService(variables));
  return async (queueName, message) => {
    const queue = (await service()).getQueueClient(queueName);
    const text = Buffer.from(JSON.stringify(message)).toString('base64');
    // Sending comes first, since an outside sender's role may allow nothing else.
    await queue
      .sendMessage(text)
      .catch(async (error) => {
        if (error.statusCode !== 404) throw error;
        await queue.createIfNotExists();
        await queue.sendMessage(text);
      })
      .catch(storageProblem);
  };
}

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}
