import { expect, it } from 'vitest';
import { createClient } from '../../src/api/client.ts';
import { KEY, ORIGIN, service } from '../api/support.ts';
import { items } from '../support/world.ts';

function team() {
  const app = service();
  const as = (owner) => createClient({ url: ORIGIN, key: KEY, owner, fetch: app.host.fetch, clock: app.clock });
  return { ...app, vision: as('vision'), speech: as('équipe 音声') };
}

it("gives two owners a batch each for the same content, and means the caller's own by @latest", async () => {
  const { vision, speech, finish, azure } = team();
  const request = { batch: items(1), resume: true };
  const [first, second] = await Promise.all([vision.start(request), speech.start(request)]);
  expect([first.owner, second.owner]).toEqual(['vision', 'équipe 音声']);
  expect((await vision.start(request)).id).toBe(first.id);
  expect((await vision.list({ owner: 'équipe 音声' })).value.map(({ id }) => id)).toEqual([second.id]);

  expect((await vision.cancel('@latest')).id).toBe(first.id);
  expect(await finish((await speech.get('@latest')).id)).toMatchObject({ id: second.id, state: 'succeeded' });
  expect(azure.job(`${second.id}-0-1`).body.tags.amlherd_owner).toBe('équipe 音声');
  // It is a label, and no permission.
  expect((await vision.delete(second.id)).record).toBe(true);
  await expect(speech.get('@latest')).rejects.toThrow('no batch whose owner is équipe 音声');
});

it('takes the owner from a message or a body, and refuses one that no tag could hold', async () => {
  const { deliver, post, batches, rejections, call } = team();
  await deliver({ owner: 'nightly', batch: items(1) });
  await deliver(items(1));
  await post({ owner: 'pipeline', batch: items(1) });
  await deliver({ owner: 'two\nlines', batch: items(1) });
  expect((await batches()).map(({ owner }) => owner).sort()).toEqual(['anonymous', 'nightly', 'pipeline']);
  expect(rejections()).toHaveLength(1);
  const reply = await call('POST /api/batches', items(1), { 'x-functions-key': KEY, 'x-amlherd-owner': 'a%1Bb' });
  expect(reply.body.code).toBe('bad_owner');
});
