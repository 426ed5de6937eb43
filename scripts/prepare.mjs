// Builds before a pack, and for an install from git. npm also runs this before every `npx amlherd` in a clone, where a
// build would take seconds and rewrite the files of a command that is still running.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const { bin } = JSON.parse(readFileSync('package.json', 'utf8'));

if (process.env.npm_command !== 'exec' || !existsSync(bin.amlherd)) {
  execSync('npm run --silent build', { stdio: 'inherit' });
}
