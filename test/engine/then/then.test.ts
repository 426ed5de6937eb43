import { describe, expect, test } from 'vitest';
import { retryIfOver } from '../../../src/client/drive.ts';
import { HOUR } from '../../../src/core/base/time.ts';
import { THEN_ITEM } from '../../../src/core/batch/ids.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { byAttempt, items, JOB } from '../../support/world.ts';
import { MERGE, STORE, worldWithFiles } from './support.ts';

const job = { ...JOB, outputs: { scores: { type: 'uri_folder', path: `${STORE}/scores/\${{name}}/` } } };
const merging = (count, settings) => items(count, { job, then: MERGE, poll: '2m', ...settings });
const failing = (test) => worldWithFiles({ script: byAttempt((attempt) => test(attempt) && scripts.exits(1)) });
const LOSS = { name: 'loss', goal: 'minimize' };

describe('a then job', () => {
  test('runs once, outside the counts, on a manifest that names only the attempts that succeeded', async () => {
    const w = failing(({ item, attempt }) => item === 2 || (item === 1 && attempt === 1));
    const { id, ...summary } = await w.run(merging(3, { tolerate: 1, retry: 2 }));
    expect(summary).toMatchObject({ state: 'succeeded', counts: { total: 3, succeeded: 2 }, attempts: 6 });
    expect(summary.then).toMatchObject({ state: 'succeeded', job: `${id}-then-1` });
    expect(summary.items).toHaveLength(3);
    const line = (item, job) => ({
      item,
      job,
      params: { n: `${item}` },
      metric: null,
      outputs: { scores: `${STORE}/scores/${job}/` },
    });
    expect(await w.manifest()).toEqual([line(0, `${id}-0-1`), line(1, `${id}-1-2`)]);
  });

  test('is skipped when too many items fail, and runs once a retry has mended them', async () => {
    const w = failing(({ item, attempt }) => item === 1 && attempt === 1);
    const { id, state, then } = await w.run(merging(2, { retry: 1 }));
    expect([state, then.state, w.merges()]).toEqual(['failed', 'skipped', []]);
    await w.herd.retry(id);
    expect((await w.finish(id)).state).toBe('succeeded');
    expect(await w.manifest()).toHaveLength(2);
  });

  test('fails the batch when its retries are spent, and is all that a corrected retry runs', async () => {
    const w = failing(({ body }) => body.command.includes('merge.py'));
    const { id, ...failed } = await w.run(merging(2, { retry: 2 }));
    expect(failed).toMatchObject({ state: 'failed', attempts: 4, then: { state: 'failed', cause: 'program' } });
    expect(String((await w.clock.run(w.herd.log(id, THEN_ITEM))).bytes)).toContain('ValueError');
    await w.clock.run(w.herd.retry(id, { set: { 'then.command': 'python mended.py' } }));
    expect(await w.finish(id)).toMatchObject({ state: 'succeeded', attempts: 5, then: { job: `${id}-then-3` } });
  });

  test('runs again after a retry that changes what succeeded, and only then', async () => {
    const w = failing(({ item, attempt }) => item === 1 && attempt < 3);
    const { id } = await w.run(merging(2, { retry: 1, tolerate: 1 }));
    const retry = async (request) => {
      await w.herd.retry(id, request);
      expect((await w.finish(id)).state).toBe('succeeded');
      return [w.merges().length, (await w.manifest()).map(({ job }) => job.slice(id.length + 1))];
    };
    expect(await retry()).toEqual([1, ['0-1']]);
    expect(await retry()).toEqual([2, ['0-1', '1-3']]);
    expect(await retry({ items: [0] })).toEqual([3, ['0-2', '1-3']]);
  });

  test("keeps its own input when a rule changes the items' parameter of that name", async () => {
    const w = failing(({ item, attempt }) => item === THEN_ITEM && attempt === 1);
    const retry = { rules: [{ when: { cause: 'program' }, scale: { params: { n: 0.5 } }, set: { tier: 'standard' } }] };
    await w.run(merging(1, { retry, then: { ...MERGE, inputs: { n: 8 } } }));
    expect(w.merges().map(({ body }) => body.inputs.n.value)).toEqual(['8', '8']);
  });

  test('holds off a retry while it runs, and is canceled with its batch', async () => {
    const w = worldWithFiles({ script: byAttempt(({ item }) => item === THEN_ITEM && scripts.completes(HOUR)) });
    const id = await w.start(merging(1));
    await w.until(id, ({ then }) => then.job);
    await expect(w.herd.retry(id, { items: [0] })).rejects.toMatchObject({ code: 'then_under_way' });
    await w.herd.cancel(id);
    expect(await w.finish(id)).toMatchObject({ state: 'canceled', then: { state: 'canceled' } });
    expect(w.merges()).toMatchObject([{ status: 'Canceled' }]);
  });

  test.each([
    ['has failed', scripts.exits(1), (w, id) => w.finish(id)],
    ['is being canceled', scripts.completes(HOUR), (w, id) => w.herd.cancel(id)],
  ])('is run again by `run --retry` when it %s', async (_, life, end) => {
    const w = worldWithFiles({ script: byAttempt(({ item, attempt }) => item === THEN_ITEM && attempt === 1 && life) });
    const id = await w.start(merging(1, { retry: 1 }));
    await w.until(id, ({ then }) => then.job);
    const backend = { herd: w.herd, keepDriven: () => w.finish(id) };
    await retryIfOver(backend, await end(w, id), new AbortController().signal);
    expect(await w.finish(id)).toMatchObject({ state: 'succeeded', attempts: 3, then: { job: `${id}-then-2` } });
  });

  test('is given the best item, each value as one argument', async () => {
    const w = worldWithFiles({ script: byAttempt(({ item }) => ({ metrics: { loss: [3, 1, 2][item] ?? 0 } })) });
    const inputs = { model: { type: 'uri_folder', path: '${{best.outputs.scores}}' } };
    const then = { ...JOB, command: 'register ${{best.params.n}} ${{best.metric}}', inputs };
    const { id, best } = await w.run({ job, matrix: { n: ['a', 'b; c', 'd'] }, metric: LOSS, then });
    const [{ body }] = w.merges();
    expect(body).toMatchObject({
      command: expect.stringMatching(/^register "\$\{?PARAM_BEST_PARAMS_N\}?" 1$/),
      environmentVariables: { PARAM_BEST_PARAMS_N: 'b; c' },
      inputs: { model: { uri: `${STORE}/scores/${id}-1-1/` } },
    });
    expect([best.item, (await w.manifest()).map(({ metric }) => metric)]).toEqual([1, [3, 1, 2]]);
  });

  test('that needs the best item fails the batch, saying why, if there is none', async () => {
    const w = worldWithFiles();
    const then = { ...JOB, command: 'register ${{best.item}}' };
    const { state, reason } = await w.run(merging(1, { metric: LOSS, then }));
    expect([state, reason, w.merges()]).toEqual(['failed', expect.stringContaining('It needs best.item'), []]);
  });

  test('gets a manifest of several blocks whole', async () => {
    const w = worldWithFiles();
    await w.writeParts(
      `${STORE}/long`,
      ['a', 'b', 'c'].map((text) => `"${text.repeat(2_200_000)}"\n`),
    );
    expect((await w.lines(`${STORE}/long`)).map((text) => `${text[0]} ${text.length}`)).toEqual([
      'a 2200000',
      'b 2200000',
      'c 2200000',
    ]);
  });
});

describe('a slip in a then job', () => {
  test.each([
    [{ compute: 'azureml:cpuu' }, 'no compute named cpuu'],
    [{ environment: 'azureml:env:9' }, 'no env:9'],
    [{ inputs: { old: { path: 'azureml://datastores/lak/paths/x' } } }, 'no lak among its datastores'],
  ])('is caught before any job is submitted: %j', async (slip, cause) => {
    const w = worldWithFiles({ computes: { cpu: {} }, environments: ['env:1'], datastores: ['lake'] });
    const { state, reason } = await w.run(merging(2, { then: { ...MERGE, ...slip } }));
    expect([state, reason, w.azure.jobs()]).toEqual(['failed', expect.stringContaining(cause), []]);
  });

  test.each([
    [{ then: { ...JOB, command: 'x ${{best.item}}' } }, 'no best item without a metric'],
    [{ then: { ...JOB, command: 'x ${{best.params.m}}' }, metric: LOSS }, 'best.params.m'],
    [{ then: { ...JOB, command: 'x ${{params.n}}' } }, 'No parameter is named "n"'],
    [{ then: { ...JOB, environment: 'azureml:${{best.params.n}}@latest' }, metric: LOSS }, 'before there is a best'],
    [{ then: { ...MERGE, inputs: { manifest: 'mine' } } }, 'the input "manifest"'],
    [{ then: { ...MERGE, code: './src' } }, 'local file'],
    [{ job: { ...JOB, outputs: { out: { path: `${STORE}/\${{params.n}}/` } } } }, "a failed one's files"],
  ])('is refused as it is read: %j', (settings, message) => {
    expect(() => parseBatch(merging(2, settings))).toThrow(message);
  });
});
