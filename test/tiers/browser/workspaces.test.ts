import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { service } from '../../api/support.ts';
import { HERE, spread, THERE } from '../../engine/workspaces/regions.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { byAttempt } from '../../support/world.ts';
import { card, column, lookAgain, PHONE, picture, serve, textOf, visit } from './browser.ts';

function regions(script) {
  const app = service({ script, others: { [THERE.workspace]: {} }, prices: 'gpu=1,lab-eu/gpu=3' });
  app.services.studio = 'https://ml.azure.com';
  return { ...app, eu: app.azure.others[THERE.workspace] };
}

test('each attempt names its workspace, and has its log and its page in Studio there', async () => {
  // Item 0 loses its node at home, and so goes to the other workspace.
  const app = regions(
    byAttempt(({ item, attempt }) => {
      if (item === 0) return attempt === 1 ? { ...scripts.nodeLost(), log: 'at home\n' } : { log: 'abroad\n' };
      return scripts.completes(item === 1 ? 10 * MINUTE : HOUR);
    }),
  );
  const targets = [HERE, THERE].map((target) => ({ ...target, slots: 1 }));
  const { id } = await app.run(spread(3, { targets }));
  const page = await visit((await serve(app))({ batch: id }));
  await textOf(card(page, 'Targets')).toMatch(/gpu\s+in local\s+well.*gpu\s+in research\/lab-eu\s+well/s);
  await picture(page, 'workspaces');
  await card(page, 'Targets').getByRole('link', { name: 'lab-eu' }).click();
  await column(page, 'Item').toEqual(['0', '1']);

  await page.getByRole('link', { name: 'Item 0', exact: true }).last().click();
  const [first, second] = [card(page, 'Attempt 1'), card(page, 'Attempt 2')];
  await first.getByText('Log', { exact: true }).click();
  await textOf(first).toMatch(/on gpu · in local\n.*Download.*at home/s);
  await textOf(second).toMatch(/on gpu · in research\/lab-eu\n.*Download.*abroad/s);
  expect(await first.getByRole('link').getAttribute('href')).toMatch(/-0-1\?wsid=.*\/workspaces\/local$/);
  expect(await second.getByRole('link').getAttribute('href')).toMatch(
    /-0-2\?wsid=.*\/resourceGroups\/research\/.*\/workspaces\/lab-eu$/,
  );
  await picture(page, 'workspace-attempts');
});

test("a workspace that does not answer is unreachable, in sight on a phone, and is not taken for amlherd's silence", async () => {
  const app = regions(() => scripts.completes(HOUR));
  const id = await app.start(spread(6));
  await app.until(id, ({ attempts }) => attempts === 4);
  await app.clock.advance(5 * MINUTE);
  app.eu.setFaults({ outage: 'unreachable' });
  await app.until(id, ({ targets }) => targets[1].state === 'unreachable');
  const page = await visit((await serve(app))({ batch: id }), PHONE);
  await textOf(card(page, 'Targets')).toMatch(/in local\s+well.*in research\/lab-eu\s+unreachable.*2 of 2/s);
  const { x, width } = await card(page, 'Targets').getByRole('cell', { name: 'unreachable' }).boundingBox();
  expect(x + width).toBeLessThan(PHONE.viewport.width);
  await picture(page, 'unreachable');

  await page.getByRole('link', { name: 'Item 3', exact: true }).last().click();
  await textOf(page.getByRole('alert')).toMatch(/./);
  await picture(page, 'unreachable-log');
  await textOf(page.getByRole('alert')).not.toMatch('amlherd does not answer');
  await page.keyboard.press('Escape');

  app.eu.setFaults({ outage: undefined });
  await app.finish(id);
  await lookAgain(page);
  await textOf(card(page, 'Targets')).toMatch(/in research\/lab-eu\s+well/);
});

test('a workspace that never answered is not said to be unreachable still, once the batch has ended', async () => {
  const app = regions(() => scripts.completes(10 * MINUTE));
  app.eu.setFaults({ outage: 'unreachable' });
  const { id } = await app.run(spread(2));
  const page = await visit((await serve(app))({ batch: id }));
  await textOf(card(page, 'Targets')).toMatch(/in research\/lab-eu\s+was unreachable/);
  await picture(page, 'was-unreachable');
});
