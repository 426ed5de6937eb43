import { existsSync } from 'node:fs';
import DESCENDANT_GROUPS from '#on-node/local/descendant-groups.awk';
import SUPERVISOR from '#on-node/local/supervisor.sh';
import { type Spawn, spawnGroup } from './spawner.ts';

/** Without `--norc`, bash may read `~/.bashrc` when we were started through ssh. */
const SHELL = existsSync('/bin/bash') ? '/bin/bash --norc' : 'sh';

export interface Launch extends Pick<Spawn, 'cwd' | 'env' | 'log'> {
  command: string;
}

/** Resolves with the exit status once the command has ended and what it left behind is killed. */
export function runInShell({ command, ...launch }: Launch, signal: AbortSignal): Promise<number> {
  const args = ['-c', SUPERVISOR, 'sh', SHELL, command, DESCENDANT_GROUPS];
  return spawnGroup({ ...launch, file: '/bin/sh', args }, signal);
}
