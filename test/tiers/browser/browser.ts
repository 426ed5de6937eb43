import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { listen } from '../../../src/hosting/functions-host/listen.ts';
import { KEY } from '../../api/support.ts';

const OFFLINE = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

function findChromium() {
  const folders = process.env.PATH.split(delimiter);
  const paths = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    folders.map((at) => join(at, name)),
  );
  const found = process.env.CHROMIUM || paths.find(existsSync);
  if (!found) throw new Error('Chromium is not on PATH. Install it, or set CHROMIUM to its path.');
  return found;
}

let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: findChromium(), args: OFFLINE });
});
afterAll(() => browser?.close());

const DESK = { width: 1280, height: 900 };
export const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };

/**
 * A fresh tab at `address`. Whatever the test does there, it fails if the page throws, breaks its content security policy,
 * asks another origin for anything, or puts the key in a request's address.
 */
export async function visit(address, options = {}) {
  const context = await browser.newContext({ viewport: DESK, locale: 'en-GB', ...options });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const { origin, hash } = new URL(address);
  const key = new URLSearchParams(hash.slice(1)).get('key') ?? KEY;
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /content.security|trusted/i.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => {
    const [url] = request.url().split('#');
    if (!(url === `${origin}/` || url.startsWith(`${origin}/api/`)) || url.includes(key)) faults.push(url);
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(address);
  return page;
}

/** With `PICTURES` set to a folder, saves the page there as it is now, on a desk's screen and on a phone's. */
export async function picture(page, name) {
  if (!process.env.PICTURES) return;
  const own = { viewport: page.viewportSize(), hasTouch: await page.evaluate(() => navigator.maxTouchPoints > 0) };
  const session = await page.context().newCDPSession(page);
  async function showOn({ viewport, hasTouch = false }) {
    await session.send('Emulation.setTouchEmulationEnabled', { enabled: hasTouch });
    await page.setViewportSize(viewport);
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  }
  for (const [size, screen] of Object.entries({ desk: { viewport: DESK }, phone: PHONE })) {
    await showOn(screen);
    // The screen is made as tall as the page, since Playwright's `fullPage` turns touch off, and its styles with it.
    const height = await page.evaluate(() => (document.querySelector('dialog') ? 0 : document.body.scrollHeight));
    await showOn({ ...screen, viewport: { ...screen.viewport, height: Math.max(height, screen.viewport.height) } });
    await page.screenshot({ path: join(process.env.PICTURES, `${name}-${size}.png`) });
  }
  await showOn(own);
}

/** Puts a simulated service on a socket. Gives the dashboard's address, as `amlherd open` would make it. */
export async function serve({ host }) {
  const { url, close } = await listen(host.fetch, { port: 0, maxBodyBytes: 1 << 20 });
  onTestFinished(close);
  return (place = {}) => `${url}/api/dashboard#${new URLSearchParams({ key: KEY, ...place })}`;
}

export const textOf = (locator) => expect.poll(async () => (await locator.allInnerTexts()).join('\n'));

export const card = (page, name) => page.getByRole('region', { name });

export const press = (within, name) => within.getByRole('button', { name, exact: true }).click();

/** The leaderboard's cells under a heading. */
export const column = (page, heading) =>
  expect.poll(async () => {
    const table = card(page, /^(Leaderboard|Items)$/);
    const at = (await table.locator('th').allTextContents()).indexOf(heading);
    const cells = await table.locator(`td:nth-child(${at + 1})`).allInnerTexts();
    return cells.map((text) => text.replace(/\s+/g, ' ').trim());
  });

export async function filter(page, text) {
  await page.getByLabel('Filter the items').fill(text);
  await page.keyboard.press('Enter');
}

/** Makes the page poll now, as it does when its tab comes back into sight. */
export const lookAgain = (page) => page.evaluate(() => dispatchEvent(new Event('visibilitychange')));

/** Holds up the requests that match, and gives the way to let them all through. */
export async function holdUp(page, pattern) {
  let release: () => void;
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  await page.route(pattern, (route) => released.then(() => route.continue()).catch(() => {}));
  return release;
}
