// Stands in for the Functions host's Node worker: loads the app named by its argument, and runs what the engine asks.
// It also serves the app's HTTP triggers, which in Azure is the work of the Functions host and not of an extension.
// It tells its parent where it listens, and of every invocation.
import { loadApp } from '../../../dist/src/hosting/functions-host/app.js';
import { httpTriggers } from '../../../dist/src/hosting/functions-host/http-triggers.js';
import { listen } from '../../../dist/src/hosting/functions-host/listen.js';

const app = await loadApp(() => import(process.argv[2]));
const log = (level, message) => console.log(`${level}: ${message}`);
const serve = async (fetch) => (await listen(fetch, { port: 0, maxBodyBytes: 100 * 2 ** 20 })).url;

/** The engine may invoke a function before it has announced its client binding. */
let announce;
const binding = new Promise((resolve) => {
  announce = resolve;
});

async function invoke(invocation) {
  process.send({ invocation });
  return app.invoke(invocation, { client: await binding, log });
}

const routes = {
  '/functions': () => app.functions().map(({ name, trigger }) => ({ name, trigger })),
  '/ready': ({ client }) => {
    announce(client);
    return {};
  },
  '/invoke': (invocation) =>
    invoke(invocation).then(
      (returnValue) => ({ returnValue: returnValue ?? undefined }),
      ({ message, stack }) => ({ error: { message, stack } }),
    ),
};

const workerUrl = await serve(async (request) =>
  Response.json(await routes[new URL(request.url).pathname](await request.json())),
);
const invokeQuietly = async (invocation) => app.invoke(invocation, { client: await binding, log });
const url = await serve(httpTriggers(app, invokeQuietly, { key: process.env.FUNCTION_KEY, log }));
process.on('disconnect', () => process.exit());
process.send({ workerUrl });
process.send({ ready: { url, binding: await binding } });
