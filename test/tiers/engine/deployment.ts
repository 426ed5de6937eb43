import { QueueClient } from '@azure/storage-queue';
import { seededRandom } from '../../../src/core/base/random.ts';
import { systemClock } from '../../../src/support/clock.ts';
import { script as scenarioScript } from '../../hosting/functions-host/scenarios.ts';
import { startAzurite } from '../../support/azurite.ts';
import { simulatedWorkspace } from '../../support/doubles/azure.ts';
import { startWebhook } from '../../support/webhook.ts';
import { startEngine } from './engine.ts';

/**
 * The bundle as it is deployed, knowing of its storage and its workspace by its settings alone. It is a `service`
 * for the scenarios. It starts on one machine, and HTTP goes to the newest.
 */
export async function deploy({ script = scenarioScript, adjust = (settings) => settings } = {}) {
  const azurite = await startAzurite();
  const azure = simulatedWorkspace({ clock: systemClock, random: seededRandom(1), script });
  const socket = await azure.listen();
  const webhook = await startWebhook();
  const settings = await adjust({
    AMLHERD_NOTIFY_TEAM: webhook.url,
    AMLHERD_PUBLIC_URL: 'https://service.invalid',
    AzureWebJobsStorage: azurite.connection,
    AMLHERD_SUBSCRIPTION_ID: azure.id.subscriptionId,
    AMLHERD_RESOURCE_GROUP: azure.id.resourceGroup,
    AMLHERD_WORKSPACE: azure.id.name,
    AMLHERD_ARM_ENDPOINT: socket.endpoint,
    AMLHERD_ARM_TOKEN: azure.token,
  });
  const [requests, events, blobs] = ['requests', 'events', 'blob-events'].map(
    (name) => new QueueClient(azurite.connection, `amlherd-${name}`),
  );
  await Promise.all([requests.create(), events.create(), blobs.create()]);
  const machines = [];

  const deployment = {
    clock: systemClock,
    azure,
    machines,
    async addMachine() {
      machines.push(await startEngine(settings));
      return machines.at(-1);
    },
    fetch(path, init) {
      const { url, key } = machines.at(-1);
      return fetch(new URL(path, url), { ...init, headers: { 'x-functions-key': key, ...init?.headers } });
    },
    enqueue: (text) => requests.sendMessage(text),
    land: (event) => blobs.sendMessage(Buffer.from(JSON.stringify(event)).toString('base64')),
    told: () => webhook.received.map(({ body }) => body),
    restart: () => machines.at(-1).kill().then(deployment.addMachine),
    async events() {
      const { peekedMessageItems } = await events.peekMessages({ numberOfMessages: 32 });
      return peekedMessageItems.map(({ messageText }) => JSON.parse(Buffer.from(messageText, 'base64')));
    },
    printLogs: () => console.error(machines.flatMap(({ log }) => log).join('\n')),
    async stop() {
      await Promise.all(machines.map(({ kill }) => kill()));
      webhook.stop();
      await Promise.all([socket.close(), azurite.stop()]);
    },
  };
  await deployment.addMachine();
  return deployment;
}
