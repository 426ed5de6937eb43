import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { service } from '../../api/support.ts';
import { blobCreated, INBOX } from '../../support/blob-events.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { byAttempt, items, JOB } from '../../support/world.ts';
import { card, column, PHONE, picture, press, serve, textOf, visit } from './browser.ts';

const metric = { name: 'loss', goal: 'minimize' };

/** Runs a batch whose jobs do what `choose` says, and opens its page. */
async function shown(batch, choose, options = {}) {
  const app = service({ script: byAttempt((job) => choose({ ...job, ...job.variables })) });
  const { id } = await app.run({ job: JOB, metric, concurrency: 30, ...batch });
  const at = await serve(app);
  return { ...app, id, at, page: await visit(at({ batch: id }), options) };
}

test('with folds, configurations are ranked and plotted by their mean and spread', async () => {
  const losses = { a: [0.1, 0.5, 0.9], b: [0.3, 0.4, 0.2], c: [0.6, 0.6, 0.6] };
  const batch = { matrix: { net: ['a', 'b', 'c'], fold: [0, 1, 2] }, metric: { ...metric, mean_over: ['fold'] } };
  const { page } = await shown(batch, ({ PARAM_NET, PARAM_FOLD }) => ({
    metrics: { loss: losses[PARAM_NET][PARAM_FOLD] },
  }));
  await column(page, 'Rank').toEqual(['1', '2', '3']);
  await column(page, 'mean loss').toEqual(['0.3 ± 0.1', '0.5 ± 0.4', '0.6 ± 0']);
  await column(page, 'Folds').toEqual(['3 4 5', '0 1 2', '6 7 8']);
  const plot = card(page, 'mean loss by parameter');
  const heights = await plot.locator('circle').evaluateAll((dots) => dots.map((dot) => dot.getBoundingClientRect().y));
  expect([heights.length, await plot.locator('a line').count()]).toEqual([3, 3]);
  expect((await plot.locator('.leader circle').boundingBox()).y).toBeGreaterThan(Math.max(...heights.slice(0, 2)));
  await picture(page, 'folds');

  await page.getByLabel('What a row is').selectOption('item');
  await column(page, 'fold').toHaveLength(9);
  await page.getByRole('link', { name: 'Item 1', exact: true }).click();
  await textOf(page.getByRole('dialog')).toMatch('Its configuration is in place 2, with a mean of 0.5 over 3 folds.');
});

test('halving says why it dropped a trial, and draws how each configuration climbed', async () => {
  const matrix = { lr: [1, 2, 3], depth: [1, 2, 3] };
  const search = { method: 'halving', resource: 'epochs', max: 9 };
  const { page } = await shown({ matrix, search }, ({ PARAM_LR, PARAM_DEPTH, PARAM_EPOCHS }) => ({
    metrics: { loss: PARAM_LR * 3 + PARAM_DEPTH * 1 + 9 / PARAM_EPOCHS },
  }));
  const dropped = (place, of, epochs, rest) =>
    `Dropped: it placed ${place} of ${of} at epochs=${epochs}, and ${rest} went on.`;
  await column(page, 'Note').toEqual([
    ...['', '', dropped(2, 3, 3, 1), dropped(3, 3, 3, 1), '', '', ''],
    ...[4, 5, 6, 7, 8, 9].map((place) => dropped(place, 9, 1, 3)),
  ]);
  expect(await card(page, 'Learning curves').locator('path[data-tone=dropped]').count()).toBe(8);
  expect(await card(page, 'Parallel coordinates').locator('path').count()).toBe(13);
  await picture(page, 'halving');
  await card(page, 'Leaderboard').getByRole('link', { name: /^Item/ }).last().click();
  await textOf(page.getByRole('dialog')).toMatch(dropped(9, 9, 1, 3));
});

test('the curves that early stopping read are drawn, the right way up', async () => {
  const batch = { matrix: { lr: [1, 2, 3, 4, 5, 6] }, metric: { name: 'auc', goal: 'maximize' }, poll: '1m' };
  const early_stopping = { type: 'bandit', slack_amount: 0.2 };
  const { page } = await shown({ ...batch, early_stopping }, ({ PARAM_LR }) => ({
    ...scripts.completes(20 * MINUTE),
    metrics: { auc: Array.from({ length: 10 }, (_, step) => (PARAM_LR / 6) * (1 - 1 / (step + 1.2))) },
  }));
  const curves = card(page, 'Learning curves');
  await textOf(curves).toMatch(/6 trials · best auc so far against values logged/);
  expect(await curves.locator('title').last().textContent()).toBe('Item 5, succeeded: 0.90196');
  expect(await curves.locator('path[data-tone=stopped]').count()).toBeGreaterThan(1);
  await textOf(card(page, 'Attempts').locator('.legend li')).toBe('succeeded\nstopped\nqueued');
  await picture(page, 'curves');
});

test('a row has its job and its other metrics, tells close values apart, and says why one is missing', async () => {
  const jobs = ['tree', 'net'].map((display_name) => ({ ...JOB, display_name }));
  const batch = { job: undefined, jobs, matrix: { n: [0, 1] }, metric: { ...metric, also: [{ name: 'seconds' }] } };
  const { page } = await shown(batch, ({ item }) =>
    item === 3 ? {} : { metrics: { loss: 0.5 + item * 1e-7, seconds: 9 - item } },
  );
  const missing = (name) => `The job logged no ${name} to MLflow. It logged no metrics.`;
  await column(page, 'loss').toEqual(['0.5', '0.5000001', '0.5000002', missing('loss')]);
  await column(page, 'Job').toEqual(['tree', 'tree', 'net', 'net']);
  await press(page, 'seconds');
  await column(page, 'seconds').toEqual(['7', '8', '9', missing('seconds')]);
  await picture(page, 'columns');
});

test('long values show where they differ and keep their plot, and on a phone no labels overlap and links are large', async () => {
  const folder = 'azureml://datastores/workspaceblobstore/paths/projects/forecasting/2026/prepared-with-holidays';
  const data = ['north', 'south', 'east'].map((region) => `${folder}/${region}/part-00000.parquet`);
  const matrix = { data, rate: ['0.000012345', '0.000012346', '0.00054321', '0.00098765', '0.00123456', '0.00654321'] };
  const { page } = await shown(
    { matrix },
    ({ item }) => (item === 17 ? scripts.exits() : { metrics: { loss: item } }),
    PHONE,
  );
  await column(page, 'data').toSatisfy((cells) => [...new Set(cells)].join() === '…north…,…south…,…east…');
  const labelsOf = (name) =>
    page
      .getByRole('img', { name })
      .locator('text[text-anchor=middle]')
      .evaluateAll((all) =>
        all.map((label) => ({ text: label.textContent, ...label.getBoundingClientRect().toJSON() })),
      );
  expect((await labelsOf('loss against data')).map(({ text }) => text)).toEqual(['…east…', '…north…', '…south…']);
  for (const name of ['loss against data', 'loss against rate', 'Items in each state']) {
    const labels = await labelsOf(name);
    expect(labels.length).toBeGreaterThan(1);
    expect(labels.filter(({ left }, at) => left < labels[at - 1]?.right)).toEqual([]);
  }
  const heights = await page.locator('a[href]:not(svg a)').evaluateAll((all) => all.map((link) => link.offsetHeight));
  expect(Math.min(...heights)).toBeGreaterThanOrEqual(36);
  await picture(page, 'long');
});

test('`then` stays in the graph once it has succeeded, and leads to its log', async () => {
  const { page } = await shown(items(3, { metric: undefined, then: JOB }), ({ PARAM_N }) => ({
    log: PARAM_N ?? 'merged\n',
  }));
  await textOf(card(page, 'Stages')).toMatch(/items\s+succeeded\s+3\/3\s+then\s+succeeded/);
  await picture(page, 'then');
  await card(page, 'Stages').getByRole('link', { name: /^then/ }).click();
  await textOf(page.getByRole('dialog', { name: 'The "then" job' }).locator('.log')).toMatch('merged');
});

test('a `then` that failed is retried alone', async () => {
  const batch = items(2, { metric: undefined, then: JOB, retry: { attempts: 1 } });
  const { page, id, finish } = await shown(batch, ({ PARAM_N, attempt }) =>
    !PARAM_N && attempt === 1 ? scripts.exits() : {},
  );
  await textOf(page.locator('.notice')).toMatch(/^The "then" job failed/);
  await picture(page, 'then-failed');
  await press(page, 'Retry "then"');
  await press(page.getByRole('dialog'), 'Retry "then"');
  await textOf(page.locator('h1')).toMatch('running');
  expect(await finish(id)).toMatchObject({ state: 'succeeded', attempts: 4 });
});

test('each target has its figures, and the node-hours say where they are heading', async () => {
  const app = service({ script: () => scripts.completes(HOUR) });
  const targets = ['a100', 'v100'].map((name, at) => ({ compute: `azureml:${name}`, slots: 3 - at }));
  const id = await app.start(items(20, { targets, budget: { node_hours: 15 }, poll: '1m' }));
  await app.until(id, ({ counts }) => counts.succeeded === 5 && counts.active === 5);
  const page = await visit((await serve(app))({ batch: id }));
  await textOf(card(page, 'Targets')).toMatch(/a100\s+well\s+3 of 3\s+3\s+0\s+3.*v100\s+well\s+2 of 2\s+2\s+0\s+2/s);
  await textOf(card(page, 'Targets')).not.toMatch(/cost|unknown/);
  await textOf(card(page, 'Progress').locator('.bad')).toMatch(/^heading for about (19\.\d|20(\.\d)?), budget 15$/);
  await picture(page, 'targets');
  await page.getByRole('link', { name: 'v100' }).click();
  await column(page, 'Item').toHaveLength(4);
});

test('what was reused is counted, and leads to its items', async () => {
  const { page, at, run, id: earlier } = await shown(items(2, { metric: undefined, reuse: true }), () => ({}));
  const { id } = await run(items(3, { reuse: true }));
  await page.goto(at({ batch: id }));
  await textOf(card(page, 'Reuse')).toMatch(/2 items took over the job of an earlier batch\.\s+1 item had to run/);
  await card(page, 'Reuse').getByRole('link', { name: '2 items' }).click();
  await column(page, 'Note').toEqual(Array(2).fill(`Reused from ${earlier}.`));
  await picture(page, 'reuse');
});

test('schedules and triggers show how each firing went, skipped slots too, within the width of a phone', async () => {
  const app = service({ script: () => ({ ...scripts.completes(90 * MINUTE), ...scripts.exits() }) });
  const batch = items(1, { retry: { attempts: 1 } });
  await app.client.schedules.put('hourly', { cron: '0 * * * *', timezone: 'UTC', batch });
  await app.client.triggers.put('score', { prefix: INBOX, pattern: '*.csv', batch: { job: JOB }, paused: true });
  await app.client.triggers.put('load', { prefix: INBOX, batch: { job: JOB, retry: { attempts: 1 } } });
  await app.deliver(blobCreated('a.csv'), { queue: 'amlherd-blob-events' });
  for (let sweeps = 0; sweeps < 19; sweeps++) {
    await app.clock.advance(10 * MINUTE);
    await app.clock.run(app.host.fire('sweeper'));
  }
  const page = await visit((await serve(app))(), PHONE);
  await card(page, 'Schedules').getByText('2 before').click();
  await textOf(card(page, 'Schedules').locator('.badge')).toBe('running\nskipped\nfailed');
  await textOf(card(page, 'Triggers')).toMatch(/score paused.*\*\.csv.*1 blob waiting/s);
  await textOf(card(page, 'Triggers').locator('.firing')).toMatch(/^failed .*2030.* 1 blob$/);
  const { x, width } = await card(page, 'Schedules').getByText(/^next/).boundingBox();
  expect(x + width).toBeLessThan(PHONE.viewport.width);
  await picture(page, 'schedules');
  await card(page, 'Schedules').getByRole('link').last().click();
  await textOf(page.locator('h1')).toMatch('failed');
});

test('packs are listed and lead to their items, and targets and a cancel count jobs and not items', async () => {
  const script = ({ variables: { AMLHERD_ITEM: item } }) =>
    item ? { phases: [['Running', 20 * MINUTE]], log: `I am ${item}\n` } : {};
  const app = service({ script });
  const targets = [{ compute: 'azureml:a100', slots: 2 }];
  const id = await app.start(items(24, { pack: { items: 4, parallel: 4 }, targets, poll: '1m' }));
  await app.until(id, ({ counts }) => counts.succeeded === 8 && counts.active === 8);
  await app.clock.advance(5 * MINUTE);
  const page = await visit((await serve(app))({ batch: id }));
  await textOf(card(page, 'Packs').locator('.badge')).toBe('running\nrunning\nsucceeded\nsucceeded');
  await textOf(card(page, 'Targets')).toMatch(/a100\s+well\s.*2 of 2\s+2\s+0\s+0\.[89]/s);
  await textOf(card(page, 'Progress')).toMatch(/heading for about 2\.0/);
  await press(page, 'Cancel batch');
  await textOf(page.getByRole('dialog')).toMatch('This cancels 2 live jobs');
  await press(page, 'Go back');
  await card(page, 'Packs').getByRole('link', { name: '…-pack0-2' }).click();
  await column(page, 'Item').toEqual(['4', '5', '6', '7']);
  await picture(page, 'packs');
  await page.getByRole('link', { name: 'Item 5', exact: true }).click();
  await textOf(page.locator('.log')).toMatch('I am 5');
});
