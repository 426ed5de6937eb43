import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { clean } from '../support/printable.ts';
import { note } from './output.ts';

const OPENERS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ['open'],
  win32: ['rundll32', 'url.dll,FileProtocolHandler'],
};

/** Opens an address in the browser. No shell is used, so none can misread the address. */
export async function launch(address: string): Promise<void> {
  const { BROWSER } = process.env;
  const [program = 'xdg-open', ...words] = BROWSER ? [BROWSER] : (OPENERS[process.platform] ?? []);
  const child = spawn(program, [...words, address], { detached: true, stdio: 'ignore' });
  await once(child, 'spawn').catch(() => note([`${clean(program)} did not start. Open that address in a browser.`]));
}
