// What a person is told when part of the workspace is closed to them.
import { describe, expect, it } from 'vitest';
import { uploadLocalFiles } from '../../src/azureml/assets/upload.ts';
import { checkStorage } from '../../src/azureml/checks/access.ts';
import { download } from '../../src/azureml/results/download.ts';
import { HOUR } from '../../src/core/base/time.ts';
import { readBatch } from '../../src/spec/read-batch.ts';
import { MERGE } from '../engine/then/support.ts';
import { problemOf } from '../spec/support.ts';
import { scratch } from '../support/scratch.ts';
import { items, JOB, world } from '../support/world.ts';

const OPEN = { outage: undefined };

describe.each([
  ['firewall', /firewall.*network rules/s],
  ['keyless', /keys are disabled.*identity-based/s],
  ['storage_role', /lacks a role.*Storage Blob Data Contributor/s],
])('storage that refuses for %s', (outage, words) => {
  const closed = { outage };

  it.each([
    ['then', items(2, { then: MERGE })],
    ['chunk', { job: JOB, rows: [{ n: 1 }, { n: 2 }], chunk: 1 }],
  ])('holds back the first item of a batch with %s, until it is put right', async (key, document) => {
    const { start, until, finish, azure, clock } = world({ faults: closed });
    const id = await start(document);
    await clock.advance(HOUR / 6);
    const { waitingOn } = await until(id, () => true);
    expect(waitingOn).toMatch(words);
    expect(waitingOn).toContain(`"${key}" needs`);
    expect(azure.jobs()).toEqual([]);
    azure.setFaults(OPEN);
    expect((await finish(id)).state).toBe('succeeded');
  });

  it('is named by a batch that meets it only at its manifest', async () => {
    const { start, until, finish, azure } = world();
    const id = await start(items(2, { then: MERGE }));
    await until(id, ({ counts }) => counts.active > 0);
    azure.setFaults(closed);
    await until(id, ({ counts, waitingOn }) => counts.succeeded === 2 && words.test(waitingOn ?? ''), HOUR);
    azure.setFaults(OPEN);
    expect((await finish(id)).state).toBe('succeeded');
  });

  it('is named by an upload, a log, a download and doctor', async () => {
    const { run, azure, clock, services } = world({ script: () => ({ log: 'hello\n' }) });
    const job = `${(await run({ job: JOB })).id}-0-1`;
    const { connection, history } = await services.connect();
    const folder = scratch({ 'job.yml': JSON.stringify({ ...JOB, code: '.' }) });
    const batch = await readBatch(`${folder}/job.yml`);
    azure.setFaults(closed);
    for (const act of [
      () => uploadLocalFiles(batch, connection),
      () => history.log(job, 0, 100),
      () => download(connection, 'azureml://datastores/workspaceblobstore/paths/a', folder, () => {}),
      () => checkStorage(connection),
    ]) {
      const problems = [];
      void problemOf(act).then((thrown) => problems.push(thrown));
      // An upload reads real files, so real time must pass as well.
      await expect
        .poll(() => clock.advance(1000).then(() => problems[0]), { interval: 5, timeout: 20_000 })
        .toBeDefined();
      expect(`${problems[0].message} ${problems[0].remedy}`).toMatch(words);
    }
  });
});
