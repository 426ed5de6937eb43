import { existsSync } from 'node:fs';
import { type Spawn, spawnGroup } from './spawner.ts';

/** Without `--norc`, bash may read `~/.bashrc` when we were started through ssh. */
const SHELL = existsSync('/bin/bash') ? '/bin/bash --norc' : 'sh';

/** Prints, as arguments for `kill`, the process groups that descend from group `job`. `torchrun` starts such groups. */
const DESCENDANT_GROUPS = `
  { parent[$1] = $2; group[$1] = $3 }
  END {
    for (pid in parent) if (group[pid] != job)
      for (up = pid; up > 1 && up in parent; up = parent[up]) if (group[up] == job) { print "-" group[pid]; break }
  }`;

/** Runs the command beside a watchdog, which kills the whole tree once the lifeline closes. */
const SUPERVISOR = `
  {
    read -r _ <&3
    for group in $(ps -A -o pid= -o ppid= -o pgid= | awk -v job=$$ "$3") 0; do kill -s KILL -- "$group"; done
  } >/dev/null 2>&1 &
  $1 -c "$2" 3<&-
  status=$?
  { kill -s KILL $!; wait; } 2>/dev/null
  exit $status`;

export interface Launch extends Pick<Spawn, 'cwd' | 'env' | 'log'> {
  command: string;
}

/** Resolves with the exit status once the command has ended and what it left behind is killed. */
export function runInShell({ command, ...launch }: Launch, signal: AbortSignal): Promise<number> {
  const args = ['-c', SUPERVISOR, 'sh', SHELL, command, DESCENDANT_GROUPS];
  return spawnGroup({ ...launch, file: '/bin/sh', args }, signal);
}
