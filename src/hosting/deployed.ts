import type { BlobServiceClient } from '@azure/storage-blob';
import { connector, endpointNamedBy, type Variables, workspaceNamedBy } from '../azureml/connector.ts';
import { studioOf } from '../azureml/studio.ts';
import { parseCaps } from '../core/admission/caps.ts';
import { Problem } from '../core/base/problem.ts';
import { parseSites } from '../core/base/site.ts';
import { parseKeep } from '../core/batch/keep.ts';
import { parsePrices } from '../core/batch/prices.ts';
import { QUEUES, type Services } from '../engine/services.ts';
import { Ledger } from '../ledger/ledger.ts';
import { BlobStore } from '../ledger/stores/blob-store.ts';
import { systemClock } from '../support/clock.ts';
import { secureRandom } from '../support/random.ts';
import { blobService, queueService, storageProblem } from '../support/storage-account.ts';
import { isLeased } from './ownership/leases.ts';
import { channelsFrom } from './webhooks/channels.ts';

const CONTAINER = 'amlherd';

/** The services of an app whose ledger and queues are in the storage account that `AzureWebJobsStorage` names. */
export function servicesFromSettings(variables: Variables): Services {
  const send = queueSender(variables);
  const ledger = blobLedger(() => blobService(variables), CONTAINER);
  return {
    ledger,
    isService: true,
    clock: systemClock,
    random: secureRandom,
    caps: parseCaps(variables.AMLHERD_CAPS),
    prices: parsePrices(variables),
    keepMs: parseKeep(variables.AMLHERD_KEEP),
    defaultWorkspace: () => workspaceNamedBy(variables),
    workspaces: parseSites(variables.AMLHERD_WORKSPACES),
    connect: connector(variables),
    studio: studioOf(variables.AMLHERD_ARM_ENDPOINT),
    channels: channelsFrom(variables),
    publish: (event) => send(QUEUES.events, event),
    // The deployed app needs no lease, since its machines share one task hub. It gives way to a host that has one.
    mayDrive: async ({ id }) => !(await isLeased({ ledger, clock: systemClock }, id)),
  };
}

/**
 * The deployed app's services. A mistyped setting is thrown at once and as the operator's to fix, so that no sender is
 * blamed for it. The deployment calls this too, before it makes anything.
 */
export function deployedServices(variables: Variables): Services {
  try {
    endpointNamedBy(variables);
    return servicesFromSettings(variables);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const { place, remedy } = error;
    const message = `The service's setting ${place} is wrong, so it does nothing. ${error.message}`;
    throw new Problem('unavailable', { code: 'bad_service_setting', place, message, remedy });
  }
}

/** `setting` is what names the account, for messages. */
export function blobLedger(open: () => Promise<BlobServiceClient>, container: string, setting?: string): Ledger {
  const store = once(async () => new BlobStore((await open()).getContainerClient(container)));
  const explain = (error: unknown): never => storageProblem(error, setting);
  return new Ledger({
    read: async (key) => (await store()).read(key).catch(explain),
    write: async (key, text, etag) => (await store()).write(key, text, etag).catch(explain),
    list: async (folder) => (await store()).list(folder).catch(explain),
    delete: async (key, etag) => (await store()).delete(key, etag).catch(explain),
  });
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
