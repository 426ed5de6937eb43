import { spawnSync } from 'node:child_process';

/** Skips the test, saying why, on a machine without git. */
export function needsGit({ skip }) {
  skip(spawnSync('git', ['--version']).status !== 0, 'git is not installed');
}
