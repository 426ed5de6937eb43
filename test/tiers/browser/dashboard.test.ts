import { describe, expect, test } from 'vitest';
import { KEY, service } from '../../api/support.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { hugeBatch } from '../../support/huge-batch.ts';
import { byAttempt, items, JOB } from '../../support/world.ts';
import { card, column, filter, PHONE, picture, press, serve, textOf, visit } from './browser.ts';

const metric = { name: 'loss', goal: 'minimize' };

/** Six items. Item 1 fails three times, and the others' loss is least at n=4. */
async function ranked(place = {}, options = {}) {
  const script = byAttempt(({ item, attempt }) =>
    item === 1 && attempt <= 3
      ? scripts.exits(1, `KeyError: try ${attempt}\n`)
      : { metrics: { loss: Math.abs(item - 3.9) }, log: 'done\n' },
  );
  const app = service({ script });
  const { id } = await app.run(items(6, { name: 'ranked', metric }));
  const at = await serve(app);
  return { ...app, id, at, page: await visit(at({ batch: id, ...place }), options) };
}

describe('the key', () => {
  test('leaves the address at once, and outlasts a reload', async () => {
    const { page, id } = await ranked();
    expect(new URL(page.url()).hash).toBe(`#batch=${id}`);
    await page.reload();
    await textOf(page.locator('h1')).toMatch(/ranked/);
  });

  test('is asked for again, in a field that has the focus, when it is refused or forgotten', async () => {
    const page = await visit((await serve(service()))({ key: 'not-the-key' }));
    await textOf(page.getByRole('alert')).toMatch(/^The key in that address is not the present one/);
    await picture(page, 'key');
    await page.keyboard.type('nor-this\n');
    await textOf(page.getByRole('alert')).toBe('That key was refused.');
    await page.keyboard.type(KEY);
    await page.keyboard.press('Enter');
    await textOf(page.locator('main')).toMatch(/No batches yet/);
    await picture(page, 'empty');
    await press(page, 'Forget key');
    await textOf(page.locator('h1')).toBe('Enter the key');
    expect(await page.evaluate(() => sessionStorage.length + localStorage.length + document.cookie.length)).toBe(0);
  });
});

test('the list follows a batch to its end, and shows when each schedule is next due', async () => {
  const app = service();
  const id = await app.start(items(4, { name: 'live' }));
  const { next } = await app.client.schedules.put('nightly', { cron: '30 2 * * *', timezone: 'UTC', batch: items(1) });
  const page = await visit((await serve(app))(), { timezoneId: 'Asia/Tokyo' });
  await textOf(page.locator('.batches')).toMatch(/running\s+0 of 4 ended/);
  await textOf(card(page, 'Schedules')).toMatch(
    new RegExp(`nightly.*${new Date(next[0]).getUTCDate()} \\w+ 20\\d\\d, 11:30`, 's'),
  );
  await app.finish(id);
  await textOf(page.locator('.batches')).toMatch(/succeeded\s+4 of 4 ended/);
});

describe('a batch', () => {
  test('is ranked, drawn, and sorted or narrowed at a click', async () => {
    const { page } = await ranked();
    await column(page, 'Item').toEqual(['4', '3', '5', '2', '0', '1']);
    await textOf(card(page, 'Progress')).toMatch(/Best loss\s+0\.1\s+item 4\s*n=4/);
    await textOf(card(page, 'Failures')).toMatch(/1 ×\s+program\s+KeyError: try 3/);
    expect(await card(page, 'loss by parameter').locator('circle').count()).toBe(5);
    const bars = (tone) => card(page, 'Attempts').locator(`rect[data-tone=${tone}]`).count();
    expect([await bars('queued'), await bars('succeeded'), await bars('failed')]).toEqual([8, 5, 3]);

    await press(page, 'n');
    await press(page, 'n');
    await column(page, 'n').toEqual(['5', '4', '3', '2', '1', '0']);
    await page.getByLabel('State of the items shown').selectOption('failed');
    await column(page, 'Item').toEqual(['1']);
  });

  test('shows a value that a retry rule changed', async () => {
    const app = service({ script: byAttempt(({ attempt }) => (attempt === 1 ? scripts.outOfMemory() : undefined)) });
    const rules = [{ when: { cause: 'out_of_memory' }, scale: { params: { size: 0.5 } } }];
    const { id } = await app.run({ job: JOB, matrix: { size: [64] }, retry: { rules } });
    const page = await visit((await serve(app))({ batch: id, item: 0 }));
    await textOf(page.locator('.facts')).toMatch(/size\s+64→32/);
    await column(page, 'size').toEqual(['64→32']);
  });

  test("shows each of an item's attempts, with its own log and its page in Studio", async () => {
    const { page, id, services } = await ranked({ item: 1 });
    services.studio = 'https://ml.azure.us';
    await page.reload();
    await textOf(card(page, 'Attempt 3').locator('pre')).toMatch(/try 3/);
    await card(page, 'Attempt 1').getByText('Log', { exact: true }).click();
    await textOf(card(page, 'Attempt 1').locator('pre')).toMatch(/try 1/);
    const link = await card(page, 'Attempt 2').getByRole('link').getAttribute('href');
    expect(link).toMatch(`https://ml.azure.us/runs/${id}-1-2?wsid=/subscriptions/`);
    await picture(page, 'attempts');
  });

  test('is paused and resumed at once, and canceled and retried only after a question', async () => {
    const app = service();
    const id = await app.start(items(4, { concurrency: 2 }));
    await app.until(id, ({ counts }) => counts.active === 2);
    const page = await visit((await serve(app))({ batch: id }));
    const ordersGiven = () => expect.poll(async () => (await app.services.ledger.heads.read(id)).lastOrder);

    await press(page, 'Pause');
    await textOf(page.locator('h1')).toMatch(/paused/);
    await press(page, 'Resume');
    await press(page, 'Cancel batch');
    await press(page.getByRole('dialog'), 'Go back');
    await ordersGiven().toBe(0);
    await press(page, 'Cancel batch');
    await press(page.getByRole('dialog'), 'Cancel batch');
    await ordersGiven().toBe(1);
    expect((await app.finish(id)).state).toBe('canceled');

    await press(page, 'Retry 4 items');
    await press(page.getByRole('dialog'), 'Retry 4 items');
    await ordersGiven().toBe(2);
    await app.finish(id);
    await textOf(page.locator('h1')).toMatch(/succeeded/);
  });

  test('stays on the page through an outage, and one that does not exist is said so', async () => {
    const app = service();
    const at = await serve(app);
    const page = await visit(at({ batch: await app.start(items(2, { name: 'steady' })) }));
    await textOf(page.locator('h1')).toMatch(/steady/);
    await page.context().setOffline(true);
    await textOf(page.getByRole('alert')).toMatch(/does not answer/);
    await textOf(page.locator('h1')).toMatch(/steady/);
    await page.context().setOffline(false);
    await textOf(page.getByRole('alert')).toBe('');
    await page.goto(at({ batch: 'absent' }));
    await textOf(page.getByRole('alert')).toMatch(/There is no batch absent/);
  });

  test('of 100,000 items makes a page of a few thousand elements, whose last row can be reached', async () => {
    const app = service();
    const batch = await hugeBatch(app);
    const page = await visit((await serve(app))({ batch }));
    await textOf(page.locator('.pager span')).toBe('1–20 of 100,000');
    await textOf(card(page, 'Attempts')).toMatch(/60 of 100,000 items/);
    expect(await page.locator('*').count()).toBeLessThan(8000);
    await press(page, 'Item');
    await press(page, 'Last');
    await column(page, 'Item').toContain('99999');
    await filter(page, 'lr=1e-3, depth=20 seed>998');
    await column(page, 'seed').toEqual(['999', '1000']);
    await textOf(card(page, 'Parallel coordinates')).toMatch('log scale for loss');
    await picture(page, 'huge');
  });
});

test('a keyboard alone opens an item, retries it, and comes back to where it was', async () => {
  const { page, herd, id, finish } = await ranked();
  const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
  async function choose(name) {
    await page.getByLabel(name).or(page.getByRole('button', { name })).first().waitFor();
    for (let presses = 0; presses < 30 && (await focused()) !== name; presses++) await page.keyboard.press('Tab');
    expect(await focused()).toBe(name);
    await page.keyboard.press('Enter');
  }
  await choose('Item 1');
  await choose('Retry item');
  await expect.poll(focused).toBe('Go back');
  await choose('Retry item');
  await expect.poll(async () => (await herd.get(id)).state).toBe('running');
  await page.keyboard.press('Escape');
  await expect.poll(() => page.locator('dialog').count()).toBe(0);
  expect(await focused()).toBe('Item 1');
  expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 9 });
});

test("users' text stays text wherever it shows, and however long, it fits a phone in the dark", async () => {
  const markup = `</title><img src=x onerror=alert(1)>$&${'W'.repeat(200)}`;
  const script = byAttempt(({ item }) =>
    item === 0 ? scripts.exits(1, `Error: ${markup}\n`) : { metrics: { [markup]: item } },
  );
  const app = service({ script });
  const matrix = { constructor: [markup, 'javascript:alert(1)', '<b>b</b>'] };
  const { id } = await app.run({ job: JOB, matrix, metric: { ...metric, name: markup }, retry: { attempts: 1 } });
  const at = await serve(app);
  const page = await visit(at(), { ...PHONE, colorScheme: 'dark' });

  for (const [place, where] of [
    [{}, '.batches'],
    [{ batch: id }, 'tbody'],
    [{ batch: id, item: 0 }, 'dialog pre'],
  ]) {
    await page.goto(at(place));
    await textOf(page.locator(where)).toContain(markup.slice(0, 100));
    expect(await page.locator('img, a[href^=javascript]').count()).toBe(0);
    const widths = await page.locator('html, dialog').evaluateAll((all) => all.map(({ scrollWidth }) => scrollWidth));
    expect(Math.max(...widths)).toBe(PHONE.viewport.width);
    await picture(page, `dark-${Object.keys(place).length}`);
  }
  expect(await page.locator('html').evaluate((html) => getComputedStyle(html).backgroundColor)).toBe('rgb(14, 17, 22)');
});
