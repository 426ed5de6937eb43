import { expect, test } from 'vitest';
import { MINUTE } from '../../../src/core/base/time.ts';
import { KEY, service } from '../../api/support.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { byAttempt, items, JOB } from '../../support/world.ts';
import { card, column, filter, picture, press, serve, textOf, visit } from './browser.ts';

test('batches are found by name, owner and state, and unfinished and failed ones stay in sight', async () => {
  const script = ({ name }) =>
    /^broken/.test(name) ? scripts.exits() : /^slow/.test(name) ? scripts.stuck('Running') : {};
  const app = service({ script });
  await app.start(items(3, { name: 'slow-sweep' }));
  await app.start(items(1, { name: 'broken', retry: { attempts: 1 } }));
  await app.call('POST /api/batches', items(1, { name: 'Churn-Model' }), {
    'x-functions-key': KEY,
    'x-amlherd-owner': 'research',
  });
  for (let night = 0; night < 20; night++) {
    await app.clock.advance(1000);
    await app.start(items(1, { name: `nightly-${night}` }));
  }
  await app.clock.advance(5 * MINUTE);
  const page = await visit((await serve(app))());
  const names = (list = 'Newest first') => textOf(page.getByRole('list', { name: list }).getByRole('link'));
  await names('Unfinished').toBe('slow-sweep');
  await names('Failed').toBe('broken');
  await picture(page, 'list');

  await press(page, 'Older');
  await page.reload();
  await names().toSatisfy((text) => text.split('\n').length === 3);
  await page.getByLabel('Part of a name').fill('churn');
  await names().toBe('Churn-Model');
  await page.reload();
  await names().toBe('Churn-Model');
  await page.goBack();
  await expect.poll(() => page.getByLabel('Part of a name').inputValue()).toBe('');
  await page.getByLabel('Owner').fill('research');
  await names().toBe('Churn-Model');
  await page.getByLabel('State of the batches shown').selectOption('failed');
  await textOf(page.locator('main')).toMatch('No batch fits.');
  await page.getByLabel('Owner').fill('');
  await names().toBe('broken');
});

/** Sixty items. Those with lr=0.3 run out of memory, and item 7 has a fault of its own. */
async function sweep() {
  const script = byAttempt(({ item, variables: { PARAM_LR: lr } }) =>
    lr === '0.3' ? scripts.outOfMemory() : item === 7 ? scripts.exits() : { metrics: { loss: item / 100 } },
  );
  const app = service({ script });
  const matrix = { lr: ['0.1', '0.3'], run: Array.from({ length: 30 }, (_, at) => `${at % 2 ? 'Run' : 'run'}-${at}`) };
  const metric = { name: 'loss', goal: 'minimize' };
  const { id } = await app.run({ job: JOB, matrix, metric, retry: { attempts: 1 }, fail_fast: false, concurrency: 60 });
  return visit((await serve(app))({ batch: id }));
}

test('items are found by number, value, metric, state, cause or word, and an unknown name is refused', async () => {
  const page = await sweep();
  for (const [text, found] of Object.entries({
    41: ['41'],
    'lr=1e-1 and loss<0.02': ['0', '1'],
    'state=failed, lr<0.2': ['7'],
    'cause=program': ['7'],
    'RUN-29': ['29', '59'],
  })) {
    await filter(page, text);
    await column(page, 'Item').toEqual(found);
    await page.goBack();
    await column(page, 'Item').toHaveLength(20);
  }
  await page.getByRole('link', { name: 'run-2', exact: true }).click();
  await column(page, 'Item').toEqual(['2', '32']);
  await filter(page, 'los<1');
  await textOf(page.getByRole('alert')).toMatch(
    'No parameter or metric is named "los". Use one of: loss, lr, run, item,',
  );
  await picture(page, 'bad-filter');
  await page.getByLabel('Remove the filter los<1').click();
  await column(page, 'Item').toEqual(['2', '32']);
});

test('a failure leads to all its items, and the sort, filter and page outlast an item, a reload and Back', async () => {
  const page = await sweep();
  await card(page, 'Failures').getByRole('link', { name: 'all 30' }).click();
  await textOf(page.locator('.pager span')).toBe('1–20 of 30');
  await expect.poll(async () => (await page.locator('tbody tr').first().boundingBox()).y).toBeLessThan(450);
  await press(page, 'run');
  await column(page, 'run').toSatisfy((runs) => runs.slice(8, 12).join() === 'run-8,Run-9,run-10,Run-11');
  await press(page, 'Next');
  await page.getByRole('link', { name: 'Item 59', exact: true }).click();
  await press(page, 'Close');
  await page.reload();
  await column(page, 'Item').toEqual(['50', '51', '52', '53', '54', '55', '56', '57', '58', '59']);
  await picture(page, 'failures');
  for (let steps = 0; steps < 3; steps++) await page.goBack();
  await textOf(page.locator('.pager span')).toBe('1–20 of 30');
});

test('a page that could not be had shows none of the rows of the last, and comes once the service is back', async () => {
  const page = await sweep();
  await textOf(page.locator('.pager span')).toBe('1–20 of 60');
  await page.context().setOffline(true);
  await press(page, 'Next');
  await textOf(card(page, 'Leaderboard').getByRole('alert')).toMatch(/does not answer/);
  expect(await page.locator('tbody tr, .pager').count()).toBe(0);
  await page.context().setOffline(false);
  await column(page, 'Rank').toSatisfy(([first]) => first === '21');
});
