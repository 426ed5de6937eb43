import { describe, expect, it } from 'vitest';
import { planBatch } from '../../src/batches/intake/plan.ts';
import { parseCaps } from '../../src/core/admission/caps.ts';
import { MINUTE } from '../../src/core/base/time.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { scripts } from '../support/doubles/azure.ts';
import { brief, byAttempt, items, JOB, world } from '../support/world.ts';

const computeOf = ({ body }) => body.computeId.split('/').at(-1);
const targets = [
  { compute: 'azureml:spot', slots: 3 },
  { compute: 'azureml:dedicated', slots: 1 },
];

function mostLiveOn(azure, compute) {
  const jobs = azure.jobs().filter((job) => computeOf(job) === compute);
  const liveAt = (time) => jobs.filter(({ createdAt, endedAt = Infinity }) => createdAt <= time && time < endedAt);
  return Math.max(...jobs.map(({ createdAt }) => liveAt(createdAt).length));
}

describe('targets', () => {
  it('fill the slots of each compute, and no more', async () => {
    const { run, azure } = world();
    expect(await run(items(12, { targets }))).toMatchObject({ state: 'succeeded', attempts: 12, concurrency: 4 });
    expect([mostLiveOn(azure, 'spot'), mostLiveOn(azure, 'dedicated')]).toEqual([3, 1]);
  });

  it.each([
    ['preempted', scripts.preempted()],
    ['queued for ever, while the other target is busy', scripts.stuck('Queued')],
  ])('move an item that is %s', async (_, life) => {
    const script = byAttempt((job) => (computeOf(job) === 'spot' ? life : scripts.completes(25 * MINUTE)));
    const { run, azure } = world({ script });
    const batch = await run(items(4, { targets, poll: '5m', stuck: { queued: '10m' } }));

    expect(batch.state).toBe('succeeded');
    expect(batch.items[0].attempts.map(({ compute }) => compute)).toEqual(['spot', 'dedicated']);
    expect(azure.jobs()[0].endedAt - azure.jobs()[0].createdAt).toBeLessThan(20 * MINUTE);
  });

  it("take the place of the job's own compute in a plan, and in an item's job file", async () => {
    const [planned] = planBatch(parseBatch(items(1, { targets }))).items;
    expect(planned.job.computeId).toMatch(/\/spot$/);
    const { run, herd } = world();
    expect(await herd.job((await run(items(4, { targets }))).id, 3)).toMatchObject({ compute: 'azureml:dedicated' });
  });

  it('are refused when one is named twice', () => {
    expect(() => parseBatch({ job: JOB, targets: [targets[0], { compute: 'Spot', slots: 1 }] })).toThrow('twice');
  });
});

describe('a cap', () => {
  it.each([1, 4])('of %i holds across batches, and a small one is not stuck behind a huge one', async (cap) => {
    const { start, finish, herd, azure, clock, services } = world({
      caps: { cpu: cap },
      script: brief(),
    });
    const huge = await start(items(10_000));
    await clock.advance(MINUTE / 6);
    expect((await herd.get(huge)).waitingOn).toBe('A free slot on cpu');
    const before = (await herd.get(huge)).attempts;

    expect(await finish(await start(items(4)))).toMatchObject({ state: 'succeeded' });
    const meanwhile = (await herd.get(huge)).attempts - before;
    expect(meanwhile).toBeGreaterThan(0);
    expect(meanwhile).toBeLessThanOrEqual(4 + 2 * cap);
    expect(mostLiveOn(azure, 'cpu')).toBe(cap);
    expect(await services.ledger.pages(huge).list()).toEqual(['0']);
  });

  it("leaves a batch's items on other computes alone", async () => {
    const { start, azure, clock } = world({ caps: { gpu: 1 } });
    await start({ job: { ...JOB, compute: 'azureml:${{params.on}}' }, matrix: { on: ['gpu', 'cpu'], n: [1, 2, 3] } });
    await clock.advance(MINUTE);
    expect(azure.jobs().map(computeOf).sort()).toEqual(['cpu', 'cpu', 'cpu', 'gpu']);
  });

  it('is read from the setting', () => {
    expect(Object.fromEntries(parseCaps('azureml:GPU=16, cpu = 200,'))).toEqual({ gpu: 16, cpu: 200 });
    expect(() => parseCaps('gpu=0')).toThrow('"gpu=0" is no cap');
  });
});
