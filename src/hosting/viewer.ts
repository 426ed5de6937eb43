// The app over the embedded ledger, for `amlherd open`. Viewing starts nothing. A batch that is resumed, retried or
// canceled through it is then driven to its end, as the command of that name would drive it.

import { redact } from '../core/base/redact.ts';
import { nameOfItem } from '../core/batch/ids.ts';
import type { Summary } from '../core/views/types.ts';
import type { Services } from '../engine/services.ts';
import { startHost } from './app-host.ts';
import { Embedded, type EmbeddedOptions } from './embedded/embedded.ts';
import type { Fetch } from './functions-host/http-triggers.ts';
import { listenOn } from './serve.ts';

const DRIVING_COMMAND = /^POST \/api\/batches\/[^/]+\/(resume|retry|cancel)$/;
const ITEM_REQUEST = /^GET \/api\/batches\/([\w-]+)\/items\/(\d+)$/;

export async function startViewer(
  options: EmbeddedOptions & { port: number; key: string },
  onClose: (cleanUp: () => unknown) => void,
): Promise<string> {
  const embedded = new Embedded(options);
  onClose(() => embedded.close());
  const services: Services = {
    ...embedded.services,
    connect: (id) => embedded.view(id),
    mayDrive: async () => false,
    isDriven: (head) => embedded.isDriven(head),
  };
  const log = (level: string, message: string): void => void (level === 'error' && options.warn(redact(message)));
  const { host } = await startHost(services, { key: options.key, log });
  const driven = new Map<string, Promise<void>>();
  onClose(async () => {
    host.stop();
    await Promise.all(driven.values());
  });

  const fetch: Fetch = async (request) => {
    const response = await host.fetch(request);
    const { pathname, searchParams } = new URL(request.url);
    const line = response.ok ? `${request.method} ${pathname}` : '';
    if (DRIVING_COMMAND.test(line)) {
      const { id } = (await response.clone().json()) as Summary;
      // In turn, since a driver that has just seen the batch end may still be letting go.
      driven.set(
        id,
        Promise.resolve(driven.get(id)).then(() => drive(id, options, host.stopped)),
      );
    }
    // The embedded herd knows where a local item's outputs are on disk.
    const [, batch, item] = ITEM_REQUEST.exec(line) ?? [];
    const name = nameOfItem({ item: Number(item), stage: searchParams.get('stage') ?? undefined });
    return batch ? Response.json(await embedded.herd.item(batch, name), response) : response;
  };
  const listener = await listenOn(options.port, fetch);
  onClose(listener.close);
  return listener.url;
}

/** It lets go of the batch and its workspace at the end, so that another command can take them. */
async function drive(id: string, options: EmbeddedOptions, stopped: AbortSignal): Promise<void> {
  const embedded = new Embedded(options);
  const warn = (error: unknown): void => options.warn(redact(`${id} is no longer driven from here. ${error}`));
  await embedded
    .keepDriven({ id })
    .then((following) => following.ended(stopped))
    .catch(warn);
  await embedded.close().catch(warn);
}
