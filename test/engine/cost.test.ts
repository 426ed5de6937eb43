import { describe, expect, test } from 'vitest';
import { priceOfAnHour } from '../../src/batches/intake/plan.ts';
import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { parsePrices, pricesSeenFrom, pricingOf } from '../../src/core/batch/prices.ts';
import { WORKSPACE } from '../../src/emulator/model/identity.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { scripts } from '../support/doubles/azure.ts';
import { byAttempt, items, JOB, world } from '../support/world.ts';

const lasting = (ms, script = {}) => ({ ...script, phases: [['Running', ms]] });
const hourLong = (options) => world({ script: () => lasting(HOUR), ...options });
const polled = (count, more) => items(count, { poll: '1m', ...more });
const near = (amount) => expect.toSatisfy((value) => Math.abs(value - amount) <= 0.04 * amount);

describe('a price', () => {
  test("comes from the target, then from the operator, and then from Azure's estimate for the tier", async () => {
    const computes = {
      own: {},
      listed: {},
      plain: {},
      spot: { vmSize: 'STANDARD_NC6S_V3', vmPriority: 'LowPriority' },
    };
    const w = hourLong({ computes, quota: { standardDSv2Family: 99 }, prices: 'own=9,listed=2' });
    const targets = Object.keys(computes).map((compute) => ({
      compute,
      slots: 1,
      ...(compute === 'own' && { price: 4 }),
    }));
    const { items: ran, ...summary } = await w.run(polled(4, { targets }));
    expect(ran.map(({ attempts }) => attempts[0].price)).toEqual([4, 2, 0.25, 0.6]);
    expect(summary).toMatchObject({ cost: near(6.85), currency: 'USD', wastedCost: 0 });
    expect(summary.targets[0]).toMatchObject({ compute: 'own', state: 'well', jobs: 1, cost: near(4) });
  });

  test('that only one target has gives its cost in the currency, and none for the batch', async () => {
    const targets = [
      { compute: 'own', slots: 1, price: 4 },
      { compute: 'bare', slots: 1 },
    ];
    const summary = await hourLong().run(polled(2, { targets }));
    expect(summary).toMatchObject({ cost: null, currency: 'USD', targets: [{ cost: near(4) }, { cost: null }] });
  });

  test('that is unknown is never shown as 0, and a budget in money is refused', async () => {
    const w = hourLong({ prices: 'other=1' });
    const {
      cost,
      items: [item],
    } = await w.run(polled(1));
    expect([cost, item.attempts[0].cost]).toEqual([null, null]);
    expect((await w.herd.usage()).value).toMatchObject([{ nodeHours: near(1), cost: null }]);
    await expect(w.start(polled(1, { budget: { cost: 5 } }))).rejects.toMatchObject({
      code: 'no_price',
      place: 'budget.cost',
    });
  });

  test("stays with its attempt when the operator's changes", async () => {
    const w = hourLong({ prices: 'cpu=1' });
    const { id } = await w.run(polled(1));
    w.services.prices.prices.cpu = 3;
    await w.herd.retry(id, { items: [0] });
    expect((await w.finish(id)).cost).toEqual(near(4));
  });

  test('in another currency than the rest counts as unknown', () => {
    const machines = new Map([
      ['a', { price: 2, currency: 'EUR' }],
      ['b', undefined],
    ]);
    const operator = (variables) => pricesSeenFrom(WORKSPACE, parsePrices(variables));
    expect(pricingOf(machines, { b: 1 }, operator({}))).toMatchObject({ currency: 'USD', unknown: ['a'] });
    expect(pricingOf(machines, { b: 1 }, operator({ AMLHERD_CURRENCY: 'eur' }))).toMatchObject({
      prices: { a: 2, b: 1 },
    });
    expect(() => parsePrices({ AMLHERD_PRICES: 'a100=3,67' })).toThrow('"67" is no price');
  });
});

describe('the cost', () => {
  test('counts every node, says what failures wasted, and where a running batch is heading', async () => {
    const script = byAttempt(({ item, attempt }) => lasting(HOUR, item === 0 && attempt === 1 ? scripts.exits(1) : {}));
    const w = world({ script, prices: 'cpu=1' });
    const id = await w.start(polled(4, { job: { ...JOB, resources: { instance_count: 2 } }, concurrency: 1 }));
    expect(await w.until(id, ({ counts }) => counts.succeeded === 2)).toMatchObject({ projectedCost: near(12) });
    expect(await w.finish(id)).toMatchObject({ cost: near(10), wastedCost: near(2), projectedCost: undefined });
    expect(w.events[0].data.cost).toEqual(near(10));
  });

  test('is said to be partial for a pipeline', async () => {
    const job = { type: 'pipeline', settings: { default_compute: 'azureml:cpu' }, jobs: { one: JOB } };
    expect(await hourLong({ prices: 'cpu=1' }).run({ job })).toMatchObject({ cost: near(1), isCostPartial: true });
  });

  test('ends the batch at its budget, within a poll, and over all stages', async () => {
    const w = hourLong({ prices: 'cpu=6' });
    const summary = await w.run({
      poll: '1m',
      budget: { cost: 9 },
      stages: { a: { job: JOB }, b: { job: JOB }, c: { job: JOB } },
    });
    expect(summary).toMatchObject({
      state: 'failed',
      reason: 'The budget of 9.00 USD is spent, by estimate.',
      attempts: 2,
    });
    expect(summary.cost - 9).toBeLessThan((6 * 3 * MINUTE) / HOUR);
  });

  test('adds up by owner, name or compute, for the batches started since some time', async () => {
    const w = hourLong({ prices: 'cpu=1,gpu=10' });
    await w.run(polled(2, { name: 'old' }));
    await w.clock.advance(48 * HOUR);
    await w.run(polled(1, { name: 'new', job: { ...JOB, compute: 'azureml:gpu' } }));
    const usage = async (query) => (await w.herd.usage(query)).value.map(({ key, cost }) => [key, Math.round(cost)]);
    expect(await usage({})).toEqual([['anonymous', 12]]);
    expect(await usage({ by: 'compute' })).toEqual([
      ['cpu', 2],
      ['gpu', 10],
    ]);
    expect(await usage({ by: 'name', since: '1d' })).toEqual([['new', 10]]);
  });

  test('of an hour is planned from the slots that would be filled', () => {
    const targets = [
      { compute: 'a', slots: 2, price: 3 },
      { compute: 'b', slots: 9 },
    ];
    const hour = (count, prices) =>
      priceOfAnHour(parseBatch(items(count, { targets })), parsePrices({ AMLHERD_PRICES: prices }));
    expect([hour(2), hour(5), hour(5, 'b=0.5')]).toEqual([6, undefined, 7.5]);
  });
});
