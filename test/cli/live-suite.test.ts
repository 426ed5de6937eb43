// The suite for a real subscription, tried on the local workspace.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { expect, it, onTestFinished } from 'vitest';
import { project } from '../support/command-line.ts';
import { scripts } from '../support/doubles/scripts.ts';
import { items, world } from '../support/world.ts';
import { ASSUMPTIONS, AWKWARD_VALUE, UNTRIED } from '../tiers/live/assumptions.mjs';
import { Evidence } from '../tiers/live/evidence.mjs';

async function live({ path, variables }) {
  const options = { cwd: path('.'), env: { ...process.env, ...variables } };
  const child = spawn(process.execPath, [resolve('test/tiers/live/run.mjs')], options);
  onTestFinished(() => void child.kill());
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { stdout, stderr, status };
}

it('reports every assumption, all that it tries hold in the local workspace, and it saves no name or secret', async () => {
  const here = project();
  await here.serve();
  here.variables.AMLHERD_LIVE_COMPUTE = 'contoso-gpus';
  const { stdout, stderr, status } = await live(here);
  expect(status, stdout + stderr).toBe(0);
  // It builds and pulls no image, and hides its quota.
  expect(stdout.match(/^holds /gm), stdout).toHaveLength(ASSUMPTIONS.length - 3);
  expect(stdout.match(/^not tried /gm)).toHaveLength(UNTRIED.length + 3);

  const saved = here.lines('amlherd-live-evidence.json').join('\n');
  const { findings, replies } = JSON.parse(saved);
  expect(findings).toHaveLength(ASSUMPTIONS.length);
  expect(JSON.stringify(replies)).toMatch(/"status":404.*JobNotFound/);
  expect(saved).toContain('exited with status code 3');
  const { AMLHERD_ARM_TOKEN, AMLHERD_SUBSCRIPTION_ID } = here.variables;
  const [batch] = /amlherd-live-\w+(?=:)/.exec(stderr);
  const secrets = [AMLHERD_ARM_TOKEN, AMLHERD_SUBSCRIPTION_ID, batch, 'contoso', 'localstorage', '127.0.0.1', 'sig='];
  expect(secrets.filter((secret) => saved.includes(secret))).toEqual([]);
  expect(saved).not.toMatch(/\blocal\b/);
});

it('masks what a real reply may hold, wherever it stands', async () => {
  const identity =
    '/subscriptions/3f2a9c1e-77aa-4b1c-9d0e-5a6b7c8d9e0f/resourceGroups/hush1/userAssignedIdentities/hush2';
  const message = `Hush3 Person (hush4@hush5.org, 10.20.30.40) may not read https://hush6.example/c?sv=1&sig=hush7, hush8.azurecr.io/a or HUSH9-WS: Bearer hush10token, eyJhush11.a.b. Code 403.`;
  const body = {
    error: { code: 'Denied', message },
    createdBy: { userName: 'Hush3 Person' },
    tags: { status: 'hush12' },
    unforeseen: ['hush13'],
    [identity]: {},
  };
  const headers = createHttpHeaders({ 'set-cookie': 'hush14', 'x-ms-error-code': 'Denied' });
  const evidence = new Evidence();
  evidence.hide('hush9-ws');
  await evidence
    .recording({ sendRequest: async () => ({ status: 403, headers, bodyAsText: JSON.stringify(body) }) })
    .sendRequest({ method: 'GET', url: `https://hush15.example${identity}?sig=hush16`, headers });
  const saved = evidence.toText([{ result: 'FAILS', seen: message }], [{ log: message }]);
  expect(saved).not.toMatch(/hush|3f2a9c1e|10\.20/i);
  expect(saved).toMatch(/may not read.*Code 403/);
});

it.each([
  ['A failed image build', scripts.imageBuild()],
  ["A registry's refusal", scripts.imageRefused()],
])('tells whether "%s" is worded as assumed', async (start, script) => {
  const { test } = ASSUMPTIONS.find(({ claim }) => claim.startsWith(start));
  const tryOn = async (each) => {
    const { run, services, clock } = world({ script: () => each });
    const batch = await run(items(7, { retry: { attempts: 1, interruptions: 0 }, tolerate: '100%', fail_fast: false }));
    return clock.run(test({ batch, workspace: await services.connect() }));
  };
  await tryOn(script);
  await expect(tryOn(scripts.exits())).rejects.toThrow('did not match');
});

it('would notice a workspace that expands values', async () => {
  const { test } = ASSUMPTIONS.find(({ claim }) => claim.includes('unexpanded'));
  const bytes = Buffer.from(`argument=[${AWKWARD_VALUE.replace('$HOME', '/root')}]\nargument=[]\n`);
  const batch = { items: [{ item: 0, attempts: [{ job: 'a' }] }] };
  await expect(test({ batch, workspace: { history: { log: async () => ({ bytes }) } } })).rejects.toThrow('/root');
});

it('runs nothing unless a workspace is named for it', async () => {
  expect(await live(project())).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining('AMLHERD_WORKSPACE'),
  });
});
