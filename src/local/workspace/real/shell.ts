import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { SECOND } from '../../../core/time.ts';

/** Without `--norc`, bash may read `~/.bashrc` when we were started through ssh. */
const SHELL = existsSync('/bin/bash') ? '/bin/bash --norc' : 'sh';

/** Prints, as arguments for `kill`, the process groups that descend from group `job`. `torchrun` starts such groups. */
const DESCENDANT_GROUPS = `
  { parent[$1] = $2; group[$1] = $3 }
  END {
    for (pid in parent) if (group[pid] != job)
      for (up = pid; up > 1 && up in parent; up = parent[up]) if (group[up] == job) { print "-" group[pid]; break }
  }`;

/**
 * Runs the command beside a watchdog, in a process group of their own. The watchdog waits on a pipe whose other end
 * only this process holds. The pipe closes when we ask, or when we die in any way, and then it kills the whole tree.
 */
const SUPERVISOR = `
  {
    read -r _ <&3
    for group in $(ps -A -o pid= -o ppid= -o pgid= | awk -v job=$$ "$3") 0; do kill -s KILL -- "$group"; done
  } >/dev/null 2>&1 &
  $1 -c "$2" 3<&-
  status=$?
  { kill -s KILL $!; wait; } 2>/dev/null
  exit $status`;

/** How long the watchdog gets, in case the command has killed or stopped it. */
const WATCHDOG_MS = 5 * SECOND;

export interface Launch {
  command: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** The file that gets both standard output and standard error. */
  log: string;
}

/** Resolves with the exit status once the command has ended and what it left behind is killed. */
export async function runInShell({ command, cwd, env, log }: Launch, signal: AbortSignal): Promise<number> {
  const output = openSync(log, 'w');
  let child: ChildProcess;
  try {
    const args = ['-c', SUPERVISOR, 'sh', SHELL, command, DESCENDANT_GROUPS];
    child = spawn('/bin/sh', args, { cwd, env, detached: true, stdio: ['ignore', output, output, 'pipe'] });
  } finally {
    closeSync(output);
  }

  let lastResort: NodeJS.Timeout | undefined;
  const lifeline = child.stdio?.[3]?.on('error', () => {});
  const stop = (): void => {
    lifeline?.destroy();
    lastResort = setTimeout(killGroup, WATCHDOG_MS, child);
  };
  signal.addEventListener('abort', stop);
  try {
    const [code, killedBy] = await once(child, 'exit');
    return code ?? 128 + constants.signals[killedBy as NodeJS.Signals];
  } finally {
    signal.removeEventListener('abort', stop);
    clearTimeout(lastResort);
    killGroup(child);
    lifeline?.destroy();
  }
}

function killGroup({ pid }: ChildProcess): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // The group is already empty, as it usually is.
  }
}
