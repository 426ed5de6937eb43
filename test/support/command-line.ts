import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { serveWorkspace } from './doubles/azure.ts';
import { scratch } from './scratch.ts';

export const MAIN = fileURLToPath(new URL('../../dist/bin/main.js', import.meta.url));

export const eventually = (read) => expect.poll(read, { timeout: 90_000, interval: 50 });

/** A batch file of `count` items with a parameter `n`, whose jobs run this shell command. */
export function batchFile(command, count = 1, settings = {}) {
  const matrix = { n: Array.from({ length: count }, (_, n) => n) };
  const job = { command, environment: 'azureml:env:1' };
  return JSON.stringify({ job, matrix, poll: '1s', retry: { backoff: '100ms' }, ...settings });
}

/**
 * A folder holding `files`, in which the built command is run as a user would run it. Local jobs inherit `$HERE`, the
 * folder's path, and can leave marks there. `variables` may be added to at any time.
 */
export function project(files = {}) {
  const folder = scratch(files);
  const variables = { HERE: folder };

  function start(...args) {
    const env = { ...process.env, npm_command: undefined, ...variables };
    const child = spawn(process.execPath, [MAIN, ...args.map(String)], { cwd: folder, env });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    const ended = once(child, 'close').then(([status]) => ({ status, ...output }));
    const kill = (signal = 'SIGKILL') => {
      child.kill(signal);
      return ended;
    };
    onTestFinished(() => kill());
    return { child, output, ended, kill };
  }

  const amlherd = (...args) => start(...args).ended;

  /** The one JSON value of a command that must exit with 0. */
  async function json(...args) {
    const { status, stdout, stderr } = await amlherd(...args, '--json');
    expect(status, stderr).toBe(0);
    return JSON.parse(stdout);
  }

  /** Starts `amlherd workspace`, and points later commands at it by the settings that it prints. */
  async function serve(...args) {
    const server = start('workspace', ...args);
    await eventually(() => server.output.stdout).toContain('AMLHERD_WORKSPACE=');
    for (const [, name, value] of server.output.stdout.matchAll(/^export (\w+)=(.*)$/gm)) variables[name] = value;
    return server;
  }

  /** The served workspace's own record of every job that it was given. */
  async function servedJobs() {
    const workspace = await serveWorkspace({ folder: path('.amlherd/workspaces/served'), readOnly: true });
    const jobs = workspace.jobs();
    await workspace.close();
    return jobs;
  }

  const path = (name) => join(folder, name);
  const write = (name, text = '') => writeFileSync(path(name), text);
  const lines = (name) => (existsSync(path(name)) ? readFileSync(path(name), 'utf8').split('\n').slice(0, -1) : []);
  return { variables, start, amlherd, json, serve, servedJobs, path, write, lines };
}

/** Shell that waits for a file in the project's folder, or for the folder's removal when the test ends. */
export const waitFor = (name) => `while [ -d "$HERE" ] && [ ! -e "$HERE/${name}" ]; do sleep 0.1; done`;
