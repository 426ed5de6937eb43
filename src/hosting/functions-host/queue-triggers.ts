import type { DequeuedMessageItem, QueueServiceClient } from '@azure/storage-queue';
import { z } from 'zod';
import { SECOND } from '../../core/base/time.ts';
import type { Host } from './host.ts';

const seconds = z
  .string()
  .regex(/^\d+:\d+:[\d.]+$/)
  .transform((span) => span.split(':').reduce((total, part) => total * 60 + Number(part), 0));

/** The settings for queues in host.json, with the queue extension's defaults. */
const queueSettings = z.object({
  messageEncoding: z.literal('none'),
  batchSize: z.number().default(16),
  maxDequeueCount: z.number().default(5),
  visibilityTimeout: seconds.default(0),
  maxPollingInterval: seconds.default(60),
});
const hostSettings = z.object({ extensions: z.object({ queues: queueSettings }) });

/** How long a message stays hidden when its host dies while handling it. */
const HOLD_SECONDS = 600;
const FIRST_PAUSE_MS = 100;

interface Pump extends z.infer<typeof queueSettings> {
  host: Host;
  service: QueueServiceClient;
  queueName: string;
}

/**
 * Feeds Storage queues to the app's queue triggers until the host stops, as the queue extension does with the same
 * host.json. Queues that are missing are created.
 */
export async function pumpQueues(host: Host, service: QueueServiceClient, hostJson: unknown): Promise<void> {
  const settings = hostSettings.parse(hostJson).extensions.queues;
  const names = host.app.functions('queueTrigger').flatMap(({ trigger }) => trigger.queueName ?? []);
  await Promise.all(names.map((queueName) => poll({ ...settings, host, service, queueName })));
}

async function poll(pump: Pump): Promise<void> {
  const { host, queueName, maxPollingInterval } = pump;
  let pauseMs = FIRST_PAUSE_MS;
  while (!host.stopped.aborted) {
    const handled = await handleSome(pump).catch((error) => {
      if (!host.stopped.aborted) host.log?.('warning', `Queue ${queueName} failed: ${error}`);
    });
    pauseMs = handled ? FIRST_PAUSE_MS : Math.min(pauseMs * 2, maxPollingInterval * SECOND);
    if (!handled) await host.clock.sleep(pauseMs, host.stopped);
  }
}

async function handleSome(pump: Pump): Promise<number> {
  const queue = pump.service.getQueueClient(pump.queueName);
  const options = { abortSignal: pump.host.stopped };
  const messages = await queue
    .receiveMessages({ ...options, numberOfMessages: pump.batchSize, visibilityTimeout: HOLD_SECONDS })
    .then(({ receivedMessageItems }) => receivedMessageItems)
    .catch(async (error) => {
      if (error.statusCode !== 404) throw error;
      await queue.createIfNotExists(options);
      return [];
    });
  await Promise.all(messages.map((message) => handle(pump, message)));
  return messages.length;
}

async function handle(pump: Pump, message: DequeuedMessageItem): Promise<void> {
  const { host, service, queueName } = pump;
  const { messageId: id, messageText: text, dequeueCount, popReceipt } = message;
  const queue = service.getQueueClient(queueName);
  try {
    await host.deliver(queueName, { id, text, dequeueCount });
  } catch (error) {
    host.log?.('error', `Message ${id} on ${queueName} failed: ${error}`);
    // A poison queue has no poison queue of its own.
    if (dequeueCount < pump.maxDequeueCount || queueName.endsWith('-poison') || host.stopped.aborted) {
      await queue.updateMessage(id, popReceipt, undefined, Math.ceil(pump.visibilityTimeout));
      return;
    }
    const poison = service.getQueueClient(`${queueName}-poison`);
    await poison.createIfNotExists();
    await poison.sendMessage(text);
  }
  await queue.deleteMessage(id, popReceipt);
}
