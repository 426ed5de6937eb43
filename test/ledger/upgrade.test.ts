// Users have ledgers like these, so none is ever written again. If a change fails here, migrate in `Table`.
// leave-ledger.test.ts tells what each batch was doing when its ledger was left.
import { describe, expect, it } from 'vitest';
import { DAY, MINUTE } from '../../src/core/base/time.ts';
import { isLeased } from '../../src/hosting/ownership/leases.ts';
import { writeBlob } from '../support/blobs.ts';
import { hasEnded } from '../support/doubles/azure.ts';
import { JOB } from '../support/world.ts';
import { CAPS, readLines, show, takeUp } from './left-ledger.ts';

describe.each(['left-by-0.1.0'])('the ledger %s', (name) => {
  const folder = `test/ledger/${name}`;
  const shown = readLines(`${folder}/shown.jsonl`);
  const ids = Object.fromEntries(shown.map(({ summary }) => [summary.name, summary.id]));

  it('shows all that its release showed', async () => {
    const app = await takeUp(folder);
    expect((await app.batches()).map(({ id }) => id)).toEqual(Object.values(ids));
    // A group's one line is worked out when it is shown, and may now leave out Azure's preamble.
    const inShort = (group) => ({ ...group, message: group.message.replace('AzureMLCompute job failed. ', '') });
    for (const before of shown) {
      expect(await show(app, before.summary.id)).toMatchObject({ ...before, failures: before.failures.map(inShort) });
    }
    expect((await app.call('GET /api/poisoned')).body.value).toMatchObject([{ message: '{"template":"train"}' }]);
    expect(await isLeased(app.services, ids.targets)).toBe(true);
  });

  it('ends every batch as its release did, within its limits and with no job run twice', async () => {
    const { azure, finishAll, created, earlierJobs, events, store, clock } = await takeUp(folder);
    const resumedAt = clock.now() + 10 * MINUTE;
    const endings = await finishAll();
    expect(endings).toMatchObject(readLines(`${folder}/endings.jsonl`));
    expect(created.filter((job) => earlierJobs.includes(job))).toEqual([]);
    expect(azure.jobs().filter(({ name, status }) => !hasEnded(status) && !name.startsWith(ids.stray))).toEqual([]);

    const mostAtOnce = (compute) => {
      const jobs = azure.jobs().filter(({ body }) => body.computeId?.endsWith(`/${compute}`));
      const liveAt = (time) => jobs.filter(({ createdAt, endedAt }) => createdAt <= time && time < endedAt).length;
      return Math.max(...jobs.map(({ createdAt }) => liveAt(createdAt)));
    };
    expect([mostAtOnce('gpu'), mostAtOnce('spare')]).toEqual([CAPS.gpu, 1]);
    expect(azure.job(`${ids.paused}-2-1`).createdAt).toBeGreaterThanOrEqual(resumedAt);
    expect(azure.job(`${ids.table}-251-1`).body.inputs.id.value).toBe('0251');

    const unannounced = shown.map(({ summary }) => summary).filter(({ id, endedAt }) => !endedAt || id === ids.unsent);
    const announced = events.map(({ data }) => data.name);
    expect(announced.sort()).toEqual([...unannounced.map(({ name }) => name), 'half-taken'].sort());
    expect(events.find(({ subject }) => subject === ids.unsent)).toMatchObject({
      id: `${ids.unsent}/1`,
      data: unannounced.find(({ id }) => id === ids.unsent),
    });
    expect([await store.list('unfinished'), await store.list(`hints/${ids.targets}`)]).toEqual([[], []]);
  });

  it("starts nothing that is held, and cancels a deleted batch's late job", async () => {
    const { azure, clock, sweep, created } = await takeUp(folder);
    await sweep();
    await clock.advance(MINUTE / 2);
    expect(azure.jobs().find(({ name }) => name.startsWith('deleted-')).status).toBe('Canceled');
    expect(created.filter((job) => job.startsWith(ids.held))).toEqual([]);
  });

  it('lets new batches reuse its jobs, find its keys and take their turn in its group', async () => {
    const app = await takeUp(folder);
    const { run, start, herd, azure } = app;
    // The stored workspace has only the jobs that were live, and a job is reused only if it and its outputs are there.
    const ended = shown.filter(({ summary }) => /^(original|reuser)$/.test(summary.name)).flatMap(({ items }) => items);
    for (const job of new Set(ended.map(({ attempts }) => attempts.at(-1).job))) {
      azure.addJob(job, {});
      await writeBlob(app, `azureml/${job}/model/weights`);
    }
    const job = { ...JOB, environment: 'azureml:env@latest', outputs: { model: {} } };
    const wider = await run({ job, matrix: { lr: [1, 3, 4] }, reuse: true });
    expect(wider.items.map(({ attempts }) => attempts[0].reusedFrom)).toEqual([ids.original, ids.reuser, undefined]);

    expect(await start({ name: 'half-taken', job: JOB }, { key: 'tuesday' })).toBe(
      readLines(`${folder}/ledger.jsonl`).find(([, { value }]) => value.head?.key === 'tuesday')[1].value.head.id,
    );
    await run({ job: JOB, group: 'main' });
    expect((await herd.get(ids.newest)).state).toBe('canceled');
  });

  it('remembers when its schedule last fired, and fires it on the next day', async () => {
    const { clock, client, sweep, finish } = await takeUp(folder);
    expect((await client.schedules.get('nightly')).last).toMatchObject({ batch: ids.train });
    await clock.advance(DAY);
    await sweep();
    const { last } = await client.schedules.get('nightly');
    expect(last.slot).toBe('2030-01-02T00:05:00.000Z');
    expect(await finish(last.batch)).toMatchObject({ name: 'train', state: 'succeeded' });
  });
});
