// The page never claims or does what was not meant, however slow or absent the service is.
import { expect, test } from 'vitest';
import { DAY } from '../../../src/core/base/time.ts';
import { service } from '../../api/support.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { byAttempt, items } from '../../support/world.ts';
import { card, column, holdUp, lookAgain, picture, press, serve, textOf, visit } from './browser.ts';

/** Twelve items, one at a time. The first has failed, the next will, and the rest will succeed. */
async function running() {
  const app = service({ script: byAttempt(({ item, attempt }) => (item < 2 && attempt === 1 ? scripts.exits() : {})) });
  const id = await app.start(items(12, { name: 'night', concurrency: 1, retry: { attempts: 1 } }));
  await app.until(id, ({ counts }) => counts.failed === 1 && counts.active === 1);
  const at = await serve(app);
  const page = await visit(at({ batch: id }));
  await textOf(page.locator('h1')).toBe('night running');
  return { ...app, id, at, page, alerts: page.getByRole('alert'), question: page.getByRole('dialog') };
}

test('a cancel goes out while a pause is still unanswered, and a batch being canceled offers no Pause', async () => {
  const { page, question, herd, id } = await running();
  const release = await holdUp(page, '**/pause');
  await press(page, 'Pause');
  await press(page, 'Cancel batch');
  await picture(page, 'question');
  await press(question, 'Cancel batch');
  await textOf(page.locator('h1')).toBe('night canceling');
  expect((await herd.get(id)).reason).toBe('Canceled on request.');
  await textOf(page.getByRole('status')).toBe('“Pause” has been sent, and has no answer yet.');
  await textOf(page.locator('.heading button')).toBe('Cancel again');
  await picture(page, 'canceling');
  release();
  await textOf(page.getByRole('status')).toBe('');
});

test('a double click on Pause pauses, even if the button has turned into Resume between the clicks', async () => {
  const { page, services, id } = await running();
  const before = (await services.ledger.heads.read(id)).commands;
  await press(page, 'Pause');
  await textOf(page.locator('h1')).toBe('night paused');
  await page.getByRole('button', { name: 'Resume', disabled: false }).waitFor();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await press(page, 'Cancel batch');
  await press(page, 'Go back');
  expect(await services.ledger.heads.read(id)).toMatchObject({ paused: true, commands: before + 1 });
});

test('a retry is refused if someone has canceled the batch since the question was asked', async () => {
  const { page, question, alerts, herd, id, finish } = await running();
  await press(page, 'Retry 1 item');
  await herd.cancel(id);
  await finish(id);
  await textOf(page.locator('h1')).toBe('night canceled');
  await press(question, 'Retry 1 item');
  await textOf(alerts).toMatch(/^“Retry 1 item” of night failed\. .* so nothing was done/);
  expect(await herd.get(id)).toMatchObject({ state: 'canceled', attempts: 2 });
  await page.getByRole('link', { name: 'All batches' }).click();
  await textOf(page.locator('.batches')).toMatch(/12 of 12 ended · 1 failed · 11 canceled/);
  await picture(page, 'refused');
  await press(page, 'Dismiss');
  await textOf(alerts).toBe('');
});

test('a retry takes along no item that has failed since the question, and a later one does not count the day between', async () => {
  const { page, question, herd, id, until, finish, clock } = await running();
  await press(page, 'Retry 1 item');
  await until(id, ({ counts }) => counts.failed === 2);
  await press(question, 'Retry 1 item');
  await page.getByRole('button', { name: /^Retry/, disabled: false }).waitFor();
  expect(await finish(id)).toMatchObject({ counts: { succeeded: 11, failed: 1 }, attempts: 13 });

  await clock.advance(DAY);
  await clock.run(herd.retry(id));
  await finish(id);
  await lookAgain(page);
  await textOf(card(page, 'Progress')).toMatch(/Last retry took\s+[12]m/);
  await textOf(card(page, 'Counts over time')).toMatch(/after [12]\dm.*\n1d with no attempt, left out/s);
  await textOf(card(page, 'Counts over time').locator('.legend')).toMatch('0 failed');
  const bars = await card(page, 'Attempts').locator('rect[data-tone=succeeded]').all();
  const boxes = await Promise.all(bars.map((bar) => bar.boundingBox()));
  expect(Math.min(...boxes.map(({ width }) => width))).toBeGreaterThan(10);
  const { x: night } = await card(page, 'Attempts').locator('.breaks line').boundingBox();
  expect(boxes.filter(({ x }) => x > night)).toEqual([boxes[1]]);
  await picture(page, 'retried');
  await page.getByRole('link', { name: 'All batches' }).click();
  await textOf(page.locator('.batches')).toMatch(/\w+ 20\d\d, \d+:\d\d\s+last retry took [12]m/);
});

test('a frozen service is said so within seconds, and no longer once it answers', async () => {
  const { page, alerts } = await running();
  const release = await holdUp(page, '**/api/**');
  await lookAgain(page);
  await alerts.waitFor({ timeout: 20_000 });
  await textOf(alerts).toMatch(/^amlherd does not answer\..* What is shown is from .*\d:\d\d:\d\d\.$/);
  await expect.poll(() => page.title()).toMatch('no answer');
  await picture(page, 'frozen');
  release();
  await textOf(alerts).toBe('');
});

test('a pause during an outage is said to be lost once the service is back', async () => {
  const { page, alerts } = await running();
  await page.context().setOffline(true);
  await press(page, 'Pause');
  await textOf(alerts).toMatch(/does not answer.*“Pause” of night got no answer, so it may have been lost/s);
  await page.context().setOffline(false);
  await textOf(alerts).toBe('“Pause” of night was lost, and nothing was done.');
  await picture(page, 'lost');
  await press(page, 'Pause');
  await textOf(page.locator('h1')).toBe('night paused');
  await textOf(alerts).toBe('');
  await picture(page, 'paused');
});

test('a cancel whose answer alone was lost is not said to be undone', async () => {
  const { page, question, alerts } = await running();
  await page.route('**/cancel', (route) => route.fetch().then(() => route.abort()));
  await press(page, 'Cancel batch');
  await press(question, 'Cancel batch');
  await textOf(alerts).toBe('“Cancel batch” of night got no answer. See how the batch stands now.');
  await textOf(page.locator('h1')).toBe('night canceling');
});

test('rows are not shown under an order that could not be had, and schedules that fail to load say so', async () => {
  const { page, at } = await running();
  await column(page, 'Item').toHaveLength(12);
  await page.context().setOffline(true);
  await press(page, 'Item');
  await textOf(card(page, 'Items').getByRole('alert')).toMatch(/does not answer/);
  expect(await page.locator('tbody tr').count()).toBe(0);
  await picture(page, 'offline');
  await page.context().setOffline(false);
  await column(page, 'Item').toSatisfy(([first]) => first === '11');

  await page.route('**/schedules*', (route) => route.fulfill({ status: 500 }));
  await page.goto(at());
  await textOf(card(page, 'Schedules')).toMatch('amlherd answered with status 500.');
  await picture(page, 'no-schedules');
});

test("a schedule's batch that no process drives is not said to be running", async () => {
  const app = service();
  await app.client.schedules.put('nightly', { cron: '0 2 * * *', timezone: 'UTC', batch: items(1) });
  await app.call('POST /api/schedules/nightly/run', {});
  app.services.isDriven = async () => false;
  const page = await visit((await serve(app))());
  await textOf(page.locator('.badge')).toBe('interrupted\ninterrupted');
});
