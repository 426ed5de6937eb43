import { expect, onTestFinished, test, vi } from 'vitest';
import { Host } from '../../src/hosting/functions-host/host.ts';
import { app } from '../support/app.ts';
import { VirtualClock } from '../support/doubles/virtual-clock.ts';
import { KEY, ORIGIN, service } from './support.ts';

test.each([
  ['AMLHERD_CAPS', 'gpu:8'],
  ['AMLHERD_KEEP', '90'],
  ['AMLHERD_NOTIFY_TEAM', 'hooks.example/a-secret'],
  ['AMLHERD_ARM_ENDPOINT', 'management.example/a-secret'],
])('a mistyped %s is named by /health, by every other route and by the log', async (name, value) => {
  vi.stubEnv(name, value);
  const logged = [];
  const host = new Host(app, { clock: new VirtualClock(), key: KEY, log: (_, line) => logged.push(line) });
  onTestFinished(() => host.stop());
  for (const path of ['health', `batches?code=${KEY}`]) {
    const reply = await host.fetch(new Request(`${ORIGIN}/api/${path}`));
    const problem = await reply.json();
    expect([reply.status, problem.code, problem.place]).toEqual([503, 'bad_service_setting', name]);
    expect(JSON.stringify([problem, logged])).not.toContain('a-secret');
  }
  expect(logged.join()).toMatch(new RegExp(`http.failed.*${name}`));
});

test("the service's checks say what its own identity cannot reach, and in time", async () => {
  const { client, clock, azure } = service();
  const results = async () =>
    Object.fromEntries((await clock.run(client.doctor())).map(({ check, result }) => [check, result]));
  expect(await results()).toMatchObject({ workspace: 'ok', storage: 'ok', 'run history': 'ok', mlflow: 'ok' });

  const { sendRequest } = azure.httpClient;
  azure.httpClient.sendRequest = (request) =>
    /history/i.test(request.url) ? new Promise(() => {}) : sendRequest(request);
  const began = clock.now();
  expect(await results()).toMatchObject({ workspace: 'ok', storage: 'ok', 'run history': 'failed' });
  expect(clock.now() - began).toBeLessThan(230_000);
});
