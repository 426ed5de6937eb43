import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { scratch } from '../support/scratch.ts';
import { callsOverSocket, eventually, isRunning, served, uploadCode } from './support.ts';

const BUILT = new URL('../../dist/src/emulator/runner/served-workspace.js', import.meta.url).href;

async function inAnotherProcess(folder) {
  const program = `const { serveWorkspace } = await import(${JSON.stringify(BUILT)});
    console.log(JSON.stringify(await serveWorkspace({ folder: ${JSON.stringify(folder)}, slots: 1 })));`;
  const holder = spawn(process.execPath, ['--input-type=module', '-e', program], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => holder.kill('SIGKILL'));
  const [line] = await once(holder.stdout, 'data');
  return { holder, ...callsOverSocket(JSON.parse(line)) };
}

describe('a workspace in a folder', () => {
  it('takes its processes with it on kill -9; reopened, it fails what ran and runs what was queued', async () => {
    const folder = scratch();
    const first = await inAnotherProcess(folder);
    const codeId = await uploadCode(first, { 'note.txt': 'still here' });
    await first.put('running', { command: 'echo half > outputs/state; sleep 600 & echo $!; wait' });
    await first.put('queued', { codeId, command: 'cat note.txt' });
    const reader = await served({ folder, readOnly: true });
    await eventually(async () => expect(await reader.log('running')).toMatch(/^\d+\n$/));
    const pid = (await reader.log('running')).trim();
    expect(isRunning(pid)).toBe(true);

    first.holder.kill('SIGKILL');
    await eventually(() => expect(isRunning(pid)).toBe(false));
    appendFileSync(join(folder, 'journal.jsonl'), '{"type":"sta');

    const second = await served({ folder });
    expect((await second.ended('running')).error.error).toMatchObject({
      code: 'ServiceError',
      message: expect.stringContaining('node was lost'),
    });
    expect(second.workspace.blob('azureml/ExperimentRun/dcid.running/outputs/state')).toBe('half\n');
    expect([(await reader.ended('queued')).status, await reader.log('queued')]).toEqual(['Completed', 'still here']);
  });

  it('starts no queued job that was canceled while it was closed', async () => {
    const first = await served({ slots: 1 });
    await first.put('running', { command: 'sleep 600' });
    for (const name of ['canceled', 'wanted']) await first.put(name, { command: 'echo ran' });
    await first.workspace.close();

    const { ended } = await served({ folder: first.folder, wasCanceled: async (job) => job === 'canceled' });
    expect(await ended('wanted')).toMatchObject({ status: 'Completed' });
    expect(await ended('canceled')).toMatchObject({ status: 'Canceled', logFiles: {} });
  });

  it('leaves no process when closed, and stores no port', async () => {
    const first = await served({ slots: 1 });
    await uploadCode(first, { a: 'a' });
    await first.put('running', { command: 'echo $$; sleep 600' });
    await first.put('queued', { command: 'true' });
    await eventually(async () => expect(await first.log('running')).toMatch(/^\d+\n$/));
    const pid = (await first.log('running')).trim();
    await first.workspace.close();
    expect(first.workspace.jobs().map(({ status }) => status)).toEqual(['Failed', 'Queued']);
    await eventually(() => expect(isRunning(pid)).toBe(false));
    expect(readFileSync(join(first.folder, 'journal.jsonl'), 'utf8')).not.toContain('127.0.0.1');

    const { get, workspace } = await served({ folder: first.folder });
    const { value } = await get('codes/any/versions?hash=hash-of-code&hashVersion=202208');
    expect(value[0].properties.codeUri).toContain(workspace.endpoint);
  });

  it('creates and accepts nothing when opened for reading', async () => {
    const { put, folder } = await served({ folder: join(scratch(), 'absent'), readOnly: true });
    expect([(await put('a')).status, existsSync(folder)]).toEqual([403, false]);
  });

  it('names a damaged journal, and a port that is taken', async () => {
    const folder = scratch({ 'journal.jsonl': 'nonsense\n' });
    await expect(served({ folder })).rejects.toMatchObject({ code: 'damaged_workspace' });
    const port = Number(new URL((await served()).workspace.endpoint).port);
    await expect(served({ port })).rejects.toMatchObject({ code: 'port_unavailable' });
  });
});
