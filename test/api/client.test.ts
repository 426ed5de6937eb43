import { expect, test } from 'vitest';
import { createClient, Problem } from '../../src/library/index.ts';
import { scripts } from '../support/doubles/azure.ts';
import { byAttempt, items, JOB } from '../support/world.ts';
import { KEY, ORIGIN, service } from './support.ts';

/** A client whose first reply is lost after the service has acted. */
function unlucky({ host, clock }) {
  let calls = 0;
  async function fetch(request) {
    const response = await host.fetch(request);
    if (++calls === 1) throw new TypeError('fetch failed', { cause: { code: 'ECONNRESET' } });
    return response;
  }
  return createClient({ url: ORIGIN, key: KEY, fetch, clock });
}

test('the client sees what a herd on the ledger sees', async () => {
  const { client, herd, finish, clock } = service({ script: byAttempt(({ item }) => item === 1 && scripts.exits(2)) });
  const { id } = await client.start({ batch: items(3, { retry: 1 }), key: 'ключ' });
  expect((await client.pause(id)).state).toBe('paused');
  expect((await client.update(id, { concurrency: 2, tolerate: '5%' })).concurrency).toBe(2);
  await client.resume('@latest');
  await finish(id);
  const questions = [
    (asked) => asked.get(id.slice(0, 8)),
    (asked) => asked.list({ key: 'ключ' }),
    (asked) => asked.items(id, { limit: 1, cursor: '1' }),
    (asked) => asked.items(id, { limit: Infinity }),
    (asked) => asked.item(id, 1),
    (asked) => asked.failures(id),
    (asked) => asked.log(id, 1, { from: 4, length: 9 }),
    (asked) => asked.delete(id, { jobs: { states: ['failed'] }, dryRun: true }),
  ];
  for (const ask of questions) expect(await clock.run(ask(client))).toEqual(await clock.run(ask(herd)));
});

test('a limit beyond a page is met from several', async () => {
  const { client } = service();
  const { id } = await client.start({ batch: items(1200) });
  expect(await client.items(id, { limit: 1100 })).toMatchObject({ value: { length: 1100 }, next: '1100' });
});

test('`resume` joins an unfinished batch of the same content, and refuses other content', async () => {
  const { client } = service();
  const { id } = await client.start({ batch: items(2), resume: true });
  expect((await client.start({ batch: items(2), resume: true })).id).toBe(id);
  await expect(client.start({ batch: items(3), resume: true })).rejects.toMatchObject({ code: 'other_content' });
});

test('a problem reply becomes the Problem that it was', async () => {
  const { client, host } = service();
  const error = await client.start({ batch: 'job: {comand: x}' }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(Problem);
  expect(error).toMatchObject({ kind: 'invalid', code: 'unknown_key', place: 'line 1, column 7' });
  await expect(client.get('../templates')).rejects.toMatchObject({ kind: 'not_found', code: 'no_such_batch' });
  const stranger = createClient({ url: `${ORIGIN}/api/`, key: 'wrong', fetch: host.fetch });
  await expect(stranger.list()).rejects.toMatchObject({ kind: 'unavailable', code: 'wrong_key' });
});

test('after a lost reply, a start is sent again only if it has a key', async () => {
  const app = service();
  await app.clock.run(unlucky(app).start({ batch: items(1), key: 'k' }));
  expect(await app.batches()).toHaveLength(1);
  const error = await app.clock.run(
    unlucky(app)
      .start({ batch: items(1) })
      .catch((thrown) => thrown),
  );
  expect(error.remedy).toContain('may have taken effect');
  expect(await app.batches()).toHaveLength(2);
});

test('a retry that is sent again counts once', async () => {
  const app = service({ script: () => scripts.exits(1) });
  const { id } = await app.run(items(1, { retry: 1 }));
  await app.clock.run(unlucky(app).retry(id));
  expect((await app.services.ledger.heads.read(id)).lastOrder).toBe(1);
});

test('the key goes neither over plain http to another machine, nor after a redirect', async () => {
  expect(() => createClient({ url: 'http://service.example', key: KEY })).toThrow('must be https');
  const redirects = [];
  async function fetch(request) {
    redirects.push(request.redirect);
    return Response.redirect('https://elsewhere.example', 307);
  }
  await expect(createClient({ url: ORIGIN, key: KEY, fetch }).list()).rejects.toMatchObject({ code: 'bad_reply' });
  expect(redirects).toEqual(['manual']);
});

test('a check finds what the workspace lacks, and starts nothing', async () => {
  const { client, clock, batches } = service({ computes: { cpu: { maxNodeCount: 4 } }, environments: ['env:1'] });
  const check = (more) => clock.run(client.check({ ...JOB, ...more }).catch((problem) => problem));
  expect(await check({})).toMatchObject({ computes: [{ name: 'cpu', maxNodes: 4 }] });
  expect(await check({ compute: 'azureml:typo' })).toMatchObject({ kind: 'invalid', code: 'missing_compute' });
  expect(await check({ environment: 'azureml:typo@latest' })).toMatchObject({ kind: 'invalid', code: 'missing_asset' });
  for (const adopt of [{ jobs: ['typo'] }, { experiment: 'typo' }]) {
    await expect(clock.run(client.check({ adopt }))).rejects.toMatchObject({ code: 'nothing_to_adopt' });
  }
  expect(await batches()).toEqual([]);
});
