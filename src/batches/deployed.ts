import { BlobServiceClient } from '@azure/storage-blob';
import { QueueServiceClient } from '@azure/storage-queue';
import { connector, type Variables, workspaceNamedBy } from '../azureml/connector.ts';
import { BlobStore } from '../ledger/blob-store.ts';
import { Ledger } from '../ledger/ledger.ts';
import { systemClock } from '../support/clock.ts';
import { secureRandom } from '../support/random.ts';
import type { Services } from './services.ts';

/** The services of an app whose ledger and queues are in the storage account that `AzureWebJobsStorage` names. */
export function servicesFromSettings(variables: Variables): Services {
  const storage = variables.AzureWebJobsStorage ?? '';
  const events = QueueServiceClient.fromConnectionString(storage).getQueueClient('amlherd-events');
  return {
    ledger: new Ledger(new BlobStore(BlobServiceClient.fromConnectionString(storage).getContainerClient('amlherd'))),
    clock: systemClock,
    random: secureRandom,
    defaultWorkspace: () => workspaceNamedBy(variables),
    connect: connector(variables),
    async publish(event) {
      await events.createIfNotExists();
      await events.sendMessage(Buffer.from(JSON.stringify(event)).toString('base64'));
    },
  };
}
