import { resolve } from 'node:path';
import { expect, it } from 'vitest';
import { createClient } from '../../src/api/client.ts';
import { filesWith, PLANTED } from '../on-node/support.ts';
import { eventually, project } from '../support/command-line.ts';

const CAPS = { 'spot-a100': 2, 'dedicated-a100': 1 };

it('two owners fine-tune on one service, within its caps, with a secret that neither of them has', async () => {
  const here = project();
  Object.assign(here.variables, { AMLHERD_SECRET_HF_TOKEN: PLANTED, AMLHERD_CAPS: 'spot-a100=2,dedicated-a100=1' });
  const server = here.start('serve', '--port', 0, '--local');
  await eventually(() => server.output.stdout || server.output.stderr).toContain('AMLHERD_KEY=');
  for (const [, name, value] of server.output.stdout.matchAll(/^export (\w+)=(.*)$/gm)) here.variables[name] = value;

  const summaries = await Promise.all(
    ['ada', 'lin'].map((owner) => {
      Object.assign(here.variables, { AMLHERD_OWNER: owner, AMLHERD_SECRET_HF_TOKEN: undefined });
      return here.json('run', resolve('examples/shared-gpus/batch.yml'), '--set', 'lr=0.03');
    }),
  );
  const best = { params: { rank: '4' } };
  expect(summaries).toMatchObject(['ada', 'lin'].map((owner) => ({ owner, state: 'succeeded', attempts: 3, best })));

  const client = createClient({ url: here.variables.AMLHERD_URL, key: here.variables.AMLHERD_KEY, owner: 'ada' });
  expect((await client.get('@latest')).id).toBe(summaries[0].id);
  const pages = await Promise.all(summaries.map(({ id }) => client.items(id, {})));
  const attempts = pages.flatMap(({ value }) => value.flatMap((item) => item.attempts));
  for (const [compute, cap] of Object.entries(CAPS)) {
    const there = attempts.filter((attempt) => attempt.compute === compute);
    const liveAt = (time) => there.filter(({ submittedAt, endedAt }) => submittedAt <= time && time < endedAt).length;
    expect(Math.max(...there.map(({ submittedAt }) => liveAt(submittedAt))), compute).toBe(cap);
  }
  expect(filesWith('with the token ***', here.path('.'))).toHaveLength(6);
  expect(filesWith(PLANTED, here.path('.'))).toEqual([]);
});
