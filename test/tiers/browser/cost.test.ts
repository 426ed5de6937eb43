import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { service } from '../../api/support.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { items, JOB } from '../../support/world.ts';
import { card, lookAgain, PHONE, picture, serve, textOf, visit } from './browser.ts';

const targets = [
  { compute: 'azureml:spot', slots: 3, price: 1 },
  { compute: 'azureml:dedicated', slots: 2, price: 4 },
];
const anHour = () => scripts.completes(HOUR);

test("the cost warns that it is heading past its budget, and each target's is in sight on a phone", async () => {
  const app = service({ script: anHour });
  const id = await app.start(items(20, { targets, budget: { cost: 30 }, poll: '2m' }));
  await app.until(id, ({ counts }) => counts.succeeded === 5 && counts.active === 5);
  const page = await visit((await serve(app))({ batch: id }), PHONE);
  await textOf(card(page, 'Progress')).toMatch(/Estimated cost, USD\s+11\.\d\d/);
  await textOf(card(page, 'Progress').locator('.bad')).toMatch(/^heading for about 4\d\.\d\d, budget 30\.00$/);
  const { x, width } = await card(page, 'Targets')
    .getByText(/^8\.\d\d USD$/)
    .boundingBox();
  expect(x + width).toBeLessThan(PHONE.viewport.width);
  await picture(page, 'cost');
});

test('an unwell target says why and until when it rests, and is not said to be probed after the end', async () => {
  const script = ({ body }) => (/spot$/.test(body.computeId) ? scripts.quota() : scripts.completes(20 * MINUTE));
  const app = service({ script });
  const id = await app.start(items(6, { targets, poll: '2m' }));
  await app.until(id, ({ targets }) => targets[0].state === 'resting');
  const page = await visit((await serve(app))({ batch: id }));
  await textOf(card(page, 'Targets')).toMatch(
    /spot\s+resting.*dedicated\s+well.*spot: .*quota.* It rests until .*20\d\d/s,
  );
  await picture(page, 'resting');
  await app.finish(id);
  await lookAgain(page);
  await textOf(card(page, 'Targets')).toMatch(/spot\s+was unwell/);
});

test("with stages, a target's cost is that of the stage whose jobs are beside it", async () => {
  const app = service({ script: anHour });
  const { id } = await app.run({ poll: '2m', stages: { wide: items(5, { targets }), last: items(1, { targets }) } });
  const page = await visit((await serve(app))({ batch: id, stage: 'last' }));
  await textOf(card(page, 'Targets')).toMatch(/spot\s+well\s+1\.0\d USD.*dedicated\s+well\s+0\.00 USD/s);
});

test('a capped compute that is no target has its cost too', async () => {
  const app = service({ script: anHour, caps: { a100: 2 }, prices: 'a100=3' });
  const { id } = await app.run(items(2, { job: { ...JOB, compute: 'azureml:a100' }, poll: '2m' }));
  const page = await visit((await serve(app))({ batch: id }));
  await textOf(card(page, 'Targets')).toMatch(/a100\s+6\.\d\d USD/);
});

test('halving has no forecast of cost, since its later trials take longer', async () => {
  const app = service({ script: () => ({ ...anHour(), metrics: { loss: 1 } }) });
  const search = { method: 'halving', resource: 'epochs', max: 3 };
  const metric = { name: 'loss', goal: 'minimize' };
  const id = await app.start({ job: JOB, matrix: { lr: [1, 2, 3] }, search, metric, targets, poll: '2m' });
  await app.until(id, ({ counts }) => counts.succeeded === 3);
  const page = await visit((await serve(app))({ batch: id }));
  await textOf(card(page, 'Progress')).toMatch(/Estimated cost, USD\s+3\.\d\d/);
  await textOf(card(page, 'Progress')).not.toMatch('heading for');
});
