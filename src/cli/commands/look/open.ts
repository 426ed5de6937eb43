import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { Command } from 'commander';
import { baseOf } from '../../../api/transport.ts';
import type { Session } from '../../../client/session.ts';
import { clean } from '../../../support/printable.ts';
import { launch } from '../../browser.ts';
import { wholeNumber } from '../../options.ts';
import { note, print, printJson, warn } from '../../output.ts';

interface Options {
  port: number;
  browser: boolean;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  command
    .argument('[batch]', 'an id, a unique prefix of one, or @latest (default: the list of batches)')
    .option(
      '--port <number>',
      'with no AMLHERD_URL: the port on 127.0.0.1, or 0 for any free one',
      wholeNumber(0, 65_535),
      0,
    )
    .option('--no-browser', 'only print the address')
    .action(async (named: string | undefined, options: Options) => {
      const { herd } = await session.backend();
      const batch = named === undefined ? undefined : (await herd.get(named)).id;
      const { AMLHERD_URL: url, AMLHERD_KEY: key } = session.settings.variables;
      if (!url) return serveLedger(session, batch, options);
      // One request is made first, so that a wrong address or key is reported here and not in the browser.
      await herd.list({ limit: 1 });
      // The service's key lasts, so it is kept out of the terminal.
      await show(addressOf(baseOf(url), { batch }), options);
      if (options.browser) await launch(addressOf(baseOf(url), { batch, key: key?.trim() }));
    });
}

async function serveLedger(session: Session, batch: string | undefined, options: Options): Promise<void> {
  const { startViewer } = await import('../../../hosting/viewer.ts');
  const { settings } = session;
  const key = randomBytes(24).toString('hex');
  const url = await startViewer({ ...settings, port: options.port, key, warn }, (cleanUp) => session.onClose(cleanUp));
  session.farewell = () => ['Stopped. `amlherd resume` goes on with any batch that the dashboard was running.'];
  note([`The dashboard shows the batches in ${clean(settings.home)}. Ctrl-C stops it.`]);
  const address = addressOf(url, { batch, key });
  await show(address, options);
  if (options.browser) await launch(address);
  await once(session.interrupted, 'abort');
}

/**
 * The dashboard's address, with `fields` in its fragment. A browser sends no fragment to any server, and the page takes
 * the key out of it at once.
 */
function addressOf(base: string, fields: Record<string, string | undefined>): string {
  const fragment = new URLSearchParams();
  for (const [name, value] of Object.entries(fields)) if (value) fragment.set(name, value);
  return `${base}/api/dashboard${fragment.size > 0 ? `#${fragment}` : ''}`;
}

const show = (url: string, { json }: Options): Promise<void> => (json ? printJson({ url }) : print([url]));
