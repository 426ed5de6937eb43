import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createHttpHeaders, createPipelineRequest } from '@azure/core-rest-pipeline';
import { onTestFinished } from 'vitest';
import { Connection } from '../../src/azureml/transport/connection.ts';
import { planBatch } from '../../src/batches/intake/plan.ts';
import { Problem } from '../../src/core/base/problem.ts';
import { seededRandom } from '../../src/core/base/random.ts';
import { parseBatch, readBatch } from '../../src/spec/read-batch.ts';
import { systemClock } from '../../src/support/clock.ts';
import { simulatedWorkspace } from '../support/doubles/azure.ts';
import { scratch } from '../support/scratch.ts';

export const JOB = { command: 'python train.py', environment: 'azureml:sklearn:3' };

/** Reads `batch.yml` from a folder that holds it and `others`. */
export const readFiles = (batch, others = {}, options = {}) =>
  readBatch(join(scratch({ 'batch.yml': batch, ...others }), 'batch.yml'), options);

export const bodiesOf = (batch) => [...planBatch(batch, { workspacePath: 'WS' }).items].map(({ job }) => job);
export const bodyOf = (document, options = {}) => bodiesOf(parseBatch(document, options))[0];

/** The Problem that `action` throws, with the scratch folder taken out of its place. */
export async function problemOf(action) {
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const { kind, code, message, remedy, place } = error;
    return { kind, code, message, remedy, place: place?.replace(/^.*amlherd-\w+[/\\]/, '') };
  }
  throw new Error('It was accepted');
}

/**
 * A simulated workspace behind a socket that keeps every request as it arrived.
 * `answer` may reply in the workspace's place, with a status and a JSON body.
 */
export async function recordedWorkspace({ answer = (_request) => undefined, ...options } = {}) {
  const workspace = simulatedWorkspace({ clock: systemClock, random: seededRandom(1), ...options });
  const requests = [];
  const server = createServer(async (incoming, outgoing) => {
    const url = new URL(incoming.url, endpoint);
    const request = { method: incoming.method, url, headers: incoming.headers, body: await buffer(incoming) };
    requests.push(request);
    const own = await answer(request);
    if (own) return outgoing.writeHead(own.status ?? 200).end(JSON.stringify(own.body));
    const passed = createPipelineRequest({ ...request, url: url.href, headers: createHttpHeaders(incoming.headers) });
    const { status, headers, bodyAsText } = await workspace.httpClient.sendRequest(passed);
    outgoing.writeHead(status, headers.toJSON()).end(bodyAsText);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const credential = { getToken: async () => ({ token: workspace.token, expiresOnTimestamp: Infinity }) };
  const connect = () =>
    new Connection({ workspace: workspace.id, endpoint, credential, clock: systemClock, random: seededRandom(2) });
  const puts = (pattern) => requests.filter(({ method, url }) => method === 'PUT' && pattern.test(url.pathname));
  return { workspace, endpoint, connect, connection: connect(), requests, puts };
}
