// Starting a process stalls its parent, and the larger the parent, the longer. So a small helper starts them for us.
import { type ChildProcess, spawn } from 'node:child_process';
import type * as fs from 'node:fs';
import type * as os from 'node:os';

export interface Spawn {
  file: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** The file that gets both standard output and standard error. */
  log: string;
}

type Order = { id: number; start?: Spawn };
type Report = { id: number; status: number } | { id: number; error: Pick<NodeJS.ErrnoException, 'code' | 'message'> };

/** The helper's whole program. It is sent as text, so it may use nothing else in this file. */
function serve(start: typeof spawn, { openSync, closeSync }: typeof fs, { constants }: typeof os): void {
  const lastResortMs = 5000;
  const children = new Map<number, ChildProcess>();

  const killGroup = (id: number): void => {
    const pid = children.get(id)?.pid;
    try {
      if (pid) process.kill(-pid, 'SIGKILL');
    } catch {
      // The group is already empty, as it usually is.
    }
  };
  const closeLifeline = (id: number): void => void children.get(id)?.stdio?.[3]?.destroy();
  const end = (report: Report): void => {
    killGroup(report.id);
    closeLifeline(report.id);
    children.delete(report.id);
    process.send?.(report);
  };
  const begin = (id: number, { file, args, cwd, env, log }: Spawn): void => {
    const fail = ({ code, message }: NodeJS.ErrnoException): void => end({ id, error: { code, message } });
    let output: number | undefined;
    try {
      output = openSync(log, 'w');
      const child = start(file, args, { cwd, env, detached: true, stdio: ['ignore', output, output, 'pipe'] });
      children.set(id, child);
      child.stdio?.[3]?.on('error', () => {});
      child.on('error', fail);
      child.on('exit', (code, signal) => end({ id, status: signal ? 128 + constants.signals[signal] : Number(code) }));
    } catch (error) {
      fail(error as Error);
    } finally {
      if (output !== undefined) closeSync(output);
    }
  };

  process.on('disconnect', () => process.exit());
  process.on('message', (order: Order) => {
    if (order.start) return begin(order.id, order.start);
    closeLifeline(order.id);
    setTimeout(killGroup, lastResortMs, order.id);
  });
}

const waiting = new Map<number, (report: Report) => void>();
let helper: ChildProcess | undefined;
let lastId = 0;

function startHelper(): ChildProcess {
  const program = `(${serve})(require('child_process').spawn, require('fs'), require('os'))`;
  const env = { ...process.env, NODE_OPTIONS: undefined, NODE_EXTRA_CA_CERTS: undefined };
  // The helper is detached, so that Ctrl-C reaches us alone.
  const child = spawn(process.execPath, ['-e', program], {
    env,
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const lose = (): void => {
    if (helper !== child) return;
    helper = undefined;
    child.kill('SIGKILL');
    for (const [id, take] of waiting) take({ id, error: { message: 'The process that starts its jobs has died.' } });
  };
  child.unref();
  return child
    .on('message', (report: Report) => waiting.get(report.id)?.(report))
    .on('error', lose)
    .on('disconnect', lose);
}

/**
 * Runs a program in a process group of its own, and resolves with its exit status once that group is killed. Its file 3
 * is a lifeline: a pipe that closes on an abort, or when we die in any way. An abort kills the group five seconds later.
 */
export async function spawnGroup(start: Spawn, signal: AbortSignal): Promise<number> {
  helper ??= startHelper();
  const own = helper;
  const id = ++lastId;
  const stop = (): void => void own.send({ id } satisfies Order);
  signal.addEventListener('abort', stop);
  own.channel?.ref();
  const report = await new Promise<Report>((resolve) => {
    waiting.set(id, resolve);
    own.send({ id, start } satisfies Order);
  });
  signal.removeEventListener('abort', stop);
  waiting.delete(id);
  if (waiting.size === 0) own.channel?.unref();
  if ('error' in report) throw Object.assign(new Error(), report.error);
  return report.status;
}
