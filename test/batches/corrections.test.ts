import { expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { service } from '../api/support.ts';
import { scripts } from '../support/doubles/azure.ts';
import { brief, byAttempt, JOB, world } from '../support/world.ts';

const script = byAttempt(({ variables: { PARAM_DAYS: days } }) => {
  if (days === 'slow') return scripts.completes(10 * HOUR);
  return /^\d+$/.test(days) ? undefined : scripts.exits();
});
const settings = { job: JOB, retry: { attempts: 1 }, fail_fast: false };
const inRows = (days, more = {}) => ({ ...settings, rows: days.map((days, shop) => ({ shop, days })), ...more });
const inMatrix = (days, more = {}) => ({ ...settings, matrix: { days }, ...more });
const sent = (azure) => azure.jobs().map(({ body }) => body.environmentVariables.PARAM_DAYS);

function correcting(lives = script) {
  const all = world({ script: lives });
  const retry = (id, document, more) => all.clock.run(all.herd.retry(id, { batch: parseBatch(document), ...more }));
  return { ...all, retry };
}

it.each([
  ['rows', inRows],
  ['a matrix', inMatrix],
])('runs a failed item with the value that was corrected in %s, and still shows what failed', async (_, batchOf) => {
  const { run, retry, finish, results, azure } = correcting(brief(script));
  const { id } = await run(batchOf(['1', 'two', '3']));
  await retry(id, batchOf(['1', 'too', '3']));
  await finish(id);
  await retry(id, batchOf(['1', '2', '3']));

  expect((await finish(id)).state).toBe('succeeded');
  expect(sent(azure).slice(3)).toEqual(['too', '2']);
  const { params, attempts } = (await results(id))[1];
  expect([params.days, ...attempts.map(({ params }) => params?.days)]).toEqual(['2', 'two', 'too', undefined]);
});

it('names the item that has succeeded, is running or would be new, and changes nothing', async () => {
  const { start, retry, clock, services, herd } = correcting();
  const id = await start(inRows(['1', 'two', 'slow']));
  await clock.advance(5 * MINUTE);
  await expect(retry(id, inRows(['9', '2', '3']))).rejects.toThrow(
    'Item 0 succeeded with days=1, and would have days=9. Item 2 is running with days=slow, and would have days=3.',
  );
  await expect(retry(id, inRows(['1', '2', 'slow', '4']))).rejects.toThrow('item 3 would be new');
  expect(await services.ledger.specs(id).list()).toEqual(['1']);
  expect(await herd.item(id, 1)).toMatchObject({ state: 'failed', params: { days: 'two' } });
});

it('keeps a correction for an item that the retry leaves out, also on a page that was never made', async () => {
  const { start, retry, finish, herd, clock, azure } = correcting();
  const days = Array.from({ length: 600 }, () => 'bad');
  const id = await start(inRows(days, { concurrency: 1 }));
  await clock.advance(10 * MINUTE);
  await herd.cancel(id);
  await finish(id);
  await retry(id, inRows(Object.assign([...days], { 0: '10', 300: '20', 599: '30' })), { items: [300] });
  await finish(id);
  expect(await herd.item(id, 0)).toMatchObject({ state: 'failed', params: { days: 'bad' } });

  await herd.retry(id, { items: [0, 599] });
  expect((await finish(id)).counts.succeeded).toBe(3);
  expect(sent(azure).slice(-3).sort()).toEqual(['10', '20', '30']);
});

it('repeats a PUT with the old values, and reports them, if the item started while the retry was checked', async () => {
  const { start, retry, finish, results, herd, services, clock, azure } = correcting();
  const id = await start(inRows(['1', '2'], { concurrency: 1 }));
  await clock.advance(1000);
  await herd.pause(id);
  await clock.advance(HOUR);
  azure.inject({ kind: 'job.put', fault: 'late', delayMs: 5 * MINUTE });
  const { create } = Object.getPrototypeOf(services.ledger.references(id));
  const references = services.ledger.references.bind(services.ledger);
  // Storing the references is the last thing that a retry does before it gives its order.
  services.ledger.references = (batch) =>
    Object.assign(references(batch), {
      async create(...record) {
        await herd.resume(id);
        await clock.sleep(10_000);
        return create.apply(this, record);
      },
    });
  await retry(id, inRows(['1', '5']));

  await finish(id);
  expect(sent(azure)).toEqual(['1', '2']);
  expect((await results(id))[1]).toMatchObject({ state: 'succeeded', params: { days: '2' } });
});

it('does not resume from a checkpoint that other values made', async () => {
  const { run, retry, finish, azure } = correcting();
  const more = { job: { ...JOB, outputs: { state: { type: 'uri_folder' } } }, checkpoint: ['state'] };
  const { id } = await run(inMatrix(['two'], more));
  await retry(id, inMatrix(['2'], more));
  await finish(id);
  expect(azure.jobs().map(({ body }) => body.outputs.state.uri.split(id)[1])).toEqual(['/0/state/', '/0-2/state/']);
});

it('takes corrected rows over HTTP', async () => {
  const { client, finish } = service({ script });
  const { id } = await client.start({ batch: inRows(['1', 'two']) });
  await finish(id);
  await expect(client.retry(id, { batch: inRows(['9', '2']) })).rejects.toThrow('Item 0 succeeded with days=1');
  await client.retry(id, { batch: inRows(['1', '2']) });
  await finish(id);
  expect(await client.item(id, 1)).toMatchObject({
    state: 'succeeded',
    params: { days: '2' },
    attempts: [{ params: { days: 'two' } }, {}],
  });
});
