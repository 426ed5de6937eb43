// The suite for a real subscription, tried on the local workspace.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { ASSUMPTIONS, AWKWARD_VALUE, UNTRIED } from '../live/assumptions.mjs';
import { project } from '../support/command-line.ts';

async function live({ path, variables }) {
  const options = { cwd: path('.'), env: { ...process.env, ...variables } };
  const child = spawn(process.execPath, [resolve('test/live/run.mjs')], options);
  onTestFinished(() => void child.kill());
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { stdout, stderr, status };
}

it('reports every assumption, and all that it tries hold in the local workspace', async () => {
  const here = project();
  await here.serve();
  const { stdout, stderr, status } = await live(here);
  expect(status, stdout + stderr).toBe(0);
  expect(stdout.match(/^holds /gm)).toHaveLength(ASSUMPTIONS.length);
  expect(stdout.match(/^not tried /gm)).toHaveLength(UNTRIED.length);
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
