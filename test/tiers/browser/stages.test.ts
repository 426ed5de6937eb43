import { expect, test } from 'vitest';
import { service } from '../../api/support.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { byAttempt, items, JOB } from '../../support/world.ts';
import { card, column, lookAgain, PHONE, picture, press, serve, textOf, visit } from './browser.ts';

/** Item 1 of `score` fails once. `audit` runs beside it until it is canceled, and `publish` is not wanted. */
async function staged() {
  const script = byAttempt(({ item, attempt, variables: { AMLHERD_STAGE: stage } }) => {
    if (stage === 'audit') return scripts.stuck('Running');
    const fails = stage === 'score' && item === 1 && attempt === 1;
    return fails ? scripts.exits(1, 'KeyError: shard\n') : { metrics: { auc: item / 10 } };
  });
  const app = service({ script });
  const stages = {
    search: items(4, { metric: { name: 'auc', goal: 'maximize' } }),
    score: items(3),
    audit: { job: JOB, needs: ['search'] },
    publish: { job: JOB, needs: ['search'], when: 'stages.search.best.metric > 0.9' },
    report: { job: JOB, needs: ['search', 'score'] },
  };
  const id = await app.start({ name: 'churn', retry: 1, stages });
  await app.until(id, ({ stages }) => stages[1].state === 'failed');
  const page = await visit((await serve(app))({ batch: id }));
  return { ...app, id, page, node: (name) => card(page, 'Stages').getByRole('link', { name: new RegExp(`^${name}`) }) };
}

test('stages are a graph that opens on the failed one, and each has its own items, ranking and reason', async () => {
  const { page, node } = await staged();
  await textOf(card(page, 'Stages')).toMatch(
    /search\s+succeeded\s+4\/4\s+score\s+failed\s+3\/3\s+audit\s+running\s+0\/1\s+publish\s+skipped\s+report\s+skipped/,
  );
  const lefts = await Promise.all(
    ['search', 'score', 'audit', 'report'].map(async (name) => (await node(name).boundingBox()).x),
  );
  expect(lefts.map((x) => [...new Set(lefts)].indexOf(x))).toEqual([0, 1, 1, 2]);
  await textOf(card(page, 'Failures')).toMatch('KeyError: shard');
  await picture(page, 'stages');
  await card(page, 'Failures').getByRole('link', { name: 'Item 1', exact: true }).click();
  await textOf(page.getByRole('dialog', { name: 'Item score/1' }).locator('.log')).toMatch('KeyError: shard');
  await press(page, 'Close');

  await node('search').click();
  await page.reload();
  await column(page, 'auc').toEqual(['0.3', '0.2', '0.1', '0']);
  await textOf(card(page, 'Progress')).toMatch(/Best auc in search\s+0\.3/);
  await card(page, 'Progress').getByRole('link', { name: '1 failed' }).click();
  await column(page, 'Note').toEqual(['KeyError: shard']);
  await node('report').click();
  await textOf(page.locator('main > h2')).toBe('Stage report skipped It needs score, which failed.');
  await page.getByRole('link', { name: 'All batches' }).click();
  await textOf(page.locator('.batches')).toMatch(/3 of 5 stages begun · 7 of 8 ended.*0\.3\s+best auc/s);
});

test("a retry or a cancel reaches the right stage's item, whichever stage is shown", async () => {
  const { page, node, id, finish } = await staged();
  await node('audit').click();
  await column(page, 'State').toEqual(['active']);
  await press(page, 'Retry 1 item');
  await textOf(page.getByRole('dialog')).toMatch('Any later stage that depends on a changed result starts afresh');
  await press(page.getByRole('dialog'), 'Retry 1 item');
  await textOf(node('score')).toMatch('running');
  await page.getByRole('link', { name: 'Item 0', exact: true }).click();
  await press(page, 'Cancel item');
  const answered = page.waitForResponse('**/cancel');
  await press(page.getByRole('dialog', { name: 'Cancel item audit/0?' }), 'Cancel item');
  await answered;
  const { stages } = await finish(id);
  expect(stages.map(({ attempts, counts }) => [attempts, counts.succeeded, counts.canceled])).toEqual([
    [4, 4, 0],
    [4, 3, 0],
    [1, 0, 1],
    [0, 0, 0],
    [1, 1, 0],
  ]);
  await lookAgain(page);
  await textOf(page.getByRole('dialog').locator('h2')).toBe('Item audit/0 canceled');
});

test('stages that a cancel kept from their turn are retried, and a phone opens on the one that runs', async () => {
  const app = service();
  const id = await app.start({ stages: { fetch: { job: JOB }, clean: { job: JOB }, train: { job: JOB } } });
  await app.herd.cancel(id);
  expect(await app.finish(id)).toMatchObject({ state: 'canceled' });
  const at = await serve(app);
  const page = await visit(at({ batch: id }), PHONE);
  await press(page, 'Retry stages');
  await picture(page, 'retry-stages');
  await press(page.getByRole('dialog'), 'Retry stages');
  await textOf(page.locator('h1')).toMatch('running');
  await app.until(id, ({ counts }) => counts.succeeded === 2 && counts.active === 1);

  const fresh = await visit(at({ batch: id }), PHONE);
  const train = card(fresh, 'Stages').locator('[aria-current=true]');
  await textOf(train).toMatch(/^train\s+running/);
  await expect.poll(() => train.boundingBox()).toSatisfy(({ x, width }) => x > 0 && x + width < PHONE.viewport.width);
  expect((await app.finish(id)).stages).toMatchObject(Array(3).fill({ state: 'succeeded', attempts: 1 }));
});
