import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { createInterface } from 'node:readline';

const SERVICES = ['Blob', 'Queue', 'Table'];
const FLAGS = ['--inMemoryPersistence', '--disableTelemetry', '--skipApiVersionCheck', '--silent'];

/** Microsoft's Storage emulator, in memory, on free loopback ports. Gives `{connection, stop}`. */
export async function startAzurite() {
  const key = randomBytes(32).toString('base64');
  const script = createRequire(import.meta.url).resolve('azurite/dist/src/azurite.js');
  const addresses = SERVICES.map((name) => `--${name.toLowerCase()}`).flatMap((flag) => [
    `${flag}Host=127.0.0.1`,
    `${flag}Port=0`,
  ]);
  const child = spawn(process.execPath, [script, ...FLAGS, ...addresses], {
    cwd: tmpdir(),
    env: { ...process.env, AZURITE_ACCOUNTS: `local:${key}` },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);

  const endpoints = [];
  for await (const line of createInterface(child.stdout)) {
    const [, service, url] = /Azurite (\w+) service is successfully listening at (\S+)/.exec(line) ?? [];
    if (service && endpoints.push(`${service}Endpoint=${url}/local`) === SERVICES.length) break;
  }
  if (endpoints.length < SERVICES.length) throw new Error('Azurite ended before it was ready');
  child.stdout.resume();

  return {
    connection: ['DefaultEndpointsProtocol=http', 'AccountName=local', `AccountKey=${key}`, ...endpoints].join(';'),
    async stop() {
      process.off('exit', kill);
      kill();
      await exited;
    },
  };
}
