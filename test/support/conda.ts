import { execFileSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

/**
 * A `PATH` that starts with an environment of these conda-forge packages. `micromamba` makes it on first use, in the
 * user's cache, so a tier that calls this installs what it needs and is never skipped.
 */
export function pathWith(...packages) {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  const prefix = join(cache, 'amlherd', packages.join('+').replace(/[^\w.+-]/g, '-'));
  const whole = join(prefix, '.installed');
  if (!existsSync(whole)) {
    rmSync(prefix, { recursive: true, force: true });
    const options = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    execFileSync('micromamba', ['create', ...options, ...packages], { stdio: 'inherit' });
    writeFileSync(whole, '');
  }
  return [join(prefix, 'bin'), process.env.PATH].join(delimiter);
}
