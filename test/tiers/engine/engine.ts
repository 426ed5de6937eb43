import { fork, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { inject } from 'vitest';
import { clientFor } from '../../../src/hosting/functions-host/durable-client.ts';

const pathOf = (path) => fileURLToPath(new URL(path, import.meta.url));

/** All that differs from the project's host.json. The engine refuses a visibility timeout of under a minute. */
const INTERVALS = {
  durableTask__storageProvider__maxQueuePollingInterval: '00:00:00.500',
  durableTask__storageProvider__controlQueueVisibilityTimeout: '00:01:00',
  durableTask__storageProvider__workItemQueueVisibilityTimeout: '00:01:00',
  queues__maxPollingInterval: '00:00:00.500',
  queues__visibilityTimeout: '00:00:01',
};

/** No more than programs need to run: the extension takes a variable such as CONTAINER_NAME to mean that it is in Azure. */
const INHERITED = /^(PATH|HOME|TMPDIR|TEMP|SystemRoot|LD_LIBRARY_PATH|NODE_OPTIONS|DOTNET_\w+)$/i;

/**
 * One machine of a deployed app: Microsoft's Durable, queue and timer extensions in one process, and the app in
 * another. Machines whose `settings` name the same storage share a task hub.
 *
 * Gives `url` and `key` for HTTP, the durable `client`, the `invocations` that the engine has made, a `log`, and `kill`.
 */
export async function startEngine(settings, app = inject('bundle')) {
  for (let tries = 1; ; tries++) {
    try {
      return await startOnce(settings, app);
    } catch (error) {
      // The extension looks for a free port and binds it later, so engines that start together can choose the same one.
      if (tries === 4 || !error.message.includes('address already in use')) throw error;
    }
  }
}

async function startOnce(settings, app) {
  const key = randomUUID();
  const overrides = Object.entries(INTERVALS).map(([name, value]) => [`AzureWebJobs__extensions__${name}`, value]);
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  // The extension leases partitions under this name, or else under the computer's, which all machines here share.
  const identity = { WEBSITE_CURRENT_STAMPNAME: 'test', RoleInstanceId: randomUUID() };
  const env = { ...Object.fromEntries([...inherited, ...overrides]), ...identity, ...settings, FUNCTION_KEY: key };
  const [log, invocations, exits, children] = [[], [], [], []];

  function watch(child) {
    children.push(child);
    exits.push(once(child, 'close'));
    for (const stream of [child.stdout, child.stderr]) createInterface(stream).on('line', (line) => log.push(line));
    return child;
  }
  async function kill() {
    for (const child of children) child.kill('SIGKILL');
    await Promise.allSettled(exits);
  }

  const worker = watch(
    fork(pathOf('worker.mjs'), [new URL(app, import.meta.url).href], { env, execArgv: [], silent: true }),
  );
  worker.on('message', ({ invocation }) => invocation && invocations.push(invocation));
  const told = (name) =>
    new Promise((resolve, reject) => {
      worker.on('message', (message) => name in message && resolve(message[name]));
      const failed = () => kill().then(() => reject(new Error(`The engine did not start:\n${log.join('\n')}`)));
      Promise.race(exits).then(failed, failed);
    });

  const args = [pathOf('host/bin/host.dll'), await told('workerUrl'), pathOf('../../../host.json')];
  watch(spawn('dotnet', args, { env }));
  const { url, binding } = await told('ready');
  return { url, key, client: clientFor(binding), invocations, log, kill };
}
