import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { programExit, stepsFailed } from '../../../src/emulator/model/failures.ts';
import { service } from '../../api/support.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { items } from '../../support/world.ts';
import { holdUp, lookAgain, picture, press, serve, textOf, visit } from './browser.ts';

const lines = (count) => Array.from({ length: count }, (_, at) => `étape ${at} ${'.'.repeat(40)}\n`).join('');

async function logOf(script) {
  const app = service({ script: () => script });
  const id = await app.start(items(1, { retry: { attempts: 1 } }));
  await app.clock.advance(20 * MINUTE);
  const page = await visit((await serve(app))({ batch: id, item: 0 }));
  return { ...app, page, log: page.locator('.log') };
}

test('the log opens on the rank that failed, not the one that noticed, and the others can be chosen', async () => {
  const logs = {
    'user_logs/std_log_process_0.txt': 'amlherd: node worker-1 (rank 2) failed with status 1\n',
    'user_logs/std_log_process_1.txt': 'all is well\n',
    'user_logs/std_log_process_2.txt': 'KeyError: shard\n',
  };
  const { page, log } = await logOf({ end: { ...programExit(1, 'python', 'user_logs/std_log_process_0.txt'), logs } });
  await textOf(log).toMatch('KeyError: shard');
  await textOf(page.getByLabel('Rank', { exact: true }).locator(':checked')).toBe('rank 2 (failed)');
  await picture(page, 'ranks');
  await page.getByLabel('Rank', { exact: true }).selectOption('1');
  await textOf(log).toMatch('all is well');
});

test('the log opens on the step that failed, and the others can be chosen', async () => {
  const steps = { prepare: { log: 'prepared\n' }, train: { end: programExit(1), log: 'ValueError: no rows\n' } };
  const { page, log } = await logOf({ end: stepsFailed(['train']), steps });
  await textOf(log).toMatch('ValueError: no rows');
  await textOf(page.getByLabel('Step').locator(':checked')).toBe('train (failed)');
  await page.getByLabel('Step').selectOption('prepare');
  await textOf(log).toMatch('prepared');
});

test("a growing log is followed, but keeps the reader's place and selection, as does loading what came earlier", async () => {
  const whole = lines(15_000);
  const { page, log, clock } = await logOf({ ...scripts.completes(HOUR), log: whole });
  const grow = async () => {
    const before = await log.textContent();
    await clock.advance(10 * MINUTE);
    await lookAgain(page);
    await expect.poll(async () => (await log.textContent()).length).toBeGreaterThan(before.length + 64_000);
  };
  await textOf(log).toMatch(/^étape/);
  await grow();
  expect(await log.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight)).toBeLessThan(2);

  await log.evaluate((box) => {
    box.scrollTop = 0;
    const text = box.firstElementChild.firstChild;
    getSelection().setBaseAndExtent(text, 0, text, 10);
  });
  const selection = () =>
    page.evaluate(() => {
      const top = getSelection().getRangeAt(0).getBoundingClientRect().top;
      return [
        String(getSelection()),
        Math.round((top - document.querySelector('.log').getBoundingClientRect().top) / 4),
      ];
    });
  const before = await selection();
  expect(before[0]).toMatch(/^étape \d+$/);
  await grow();
  expect(await selection()).toEqual(before);
  await picture(page, 'log');
  await press(page, 'Load earlier');
  await expect.poll(() => log.textContent()).toMatch(/^étape 0 /);
  expect(await selection()).toEqual(before);
  expect(whole.startsWith(await log.textContent())).toBe(true);
});

test('past 4 MB, a reader who has scrolled up keeps what they have, and one who follows gets the end', async () => {
  const whole = Array.from({ length: 9000 }, (_, at) => `${at} ${'.'.repeat(995)}\n`).join('');
  const { page, log, clock } = await logOf({ ...scripts.completes(HOUR), log: whole });
  const held = () =>
    log.evaluate(({ textContent }) => ({ first: textContent.slice(0, 5), length: textContent.length }));
  const scrollTo = (top) =>
    log.evaluate(
      (box, y) => new Promise((onscroll) => Object.assign(box, { onscroll }).scrollTo(0, y)).then(() => {}),
      top,
    );
  await textOf(log).toMatch(/^\d+ /);
  const { first } = await held();
  await scrollTo(0);
  await clock.advance(HOUR);
  await lookAgain(page);
  await textOf(page.locator('.log-tools span')).toMatch(/^1,\d{3},\d{3} of 9,00\d,\d{3} bytes$/);
  const full = await held();
  expect(full.first).toBe(first);
  await lookAgain(page);
  await page.waitForResponse('**/overview');
  expect(await held()).toEqual(full);

  await scrollTo(1e9);
  await lookAgain(page);
  await expect.poll(async () => (await held()).length).toBeLessThanOrEqual(64_000);
  expect(await log.textContent()).toMatch(/\n8999 \.+\n/);
});

test('a progress bar is one line, and a download has every byte', async () => {
  const bar = Array.from({ length: 101 }, (_, done) => `\r\x1b[32m${done}%\x1b[0m`).join('');
  const whole = `${lines(25_000)}begin\r\n${bar}\ndone\n${bar}\r`;
  const { page, log } = await logOf({ log: whole });
  await expect.poll(() => log.textContent()).toMatch(/\.\nbegin\n100%\ndone\n100%$/);
  const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download')]);
  expect(download.suggestedFilename()).toMatch(/-0-1\.txt$/);
  expect(readFileSync(await download.path(), 'utf8') === whole).toBe(true);
});

test('a log that is slow to come is not taken for a silent service, and what the ledger kept of it is shown', async () => {
  const { page, log } = await logOf(scripts.exits(1, 'KeyError: kept\n'));
  await holdUp(page, /\/log\?/);
  await page.reload();
  await textOf(page.getByRole('alert')).toBe('The log is slow to come from the workspace.');
  await textOf(log).toMatch('KeyError: kept');
});
