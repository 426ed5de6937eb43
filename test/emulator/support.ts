import { spawnSync } from 'node:child_process';
import { createHttpHeaders, createPipelineRequest } from '@azure/core-rest-pipeline';
import { ContainerClient } from '@azure/storage-blob';
import { expect, onTestFinished, vi } from 'vitest';
import { seededRandom } from '../../src/core/base/random.ts';
import { FIRST, identityOf, idNamed } from '../../src/emulator/model/identity.ts';
import { serveWorkspace, simulatedWorkspace } from '../support/doubles/azure.ts';
import { VirtualClock } from '../support/doubles/virtual-clock.ts';
import { scratch } from '../support/scratch.ts';

export const WS = FIRST.path;
export const pathOf = (name) => identityOf(idNamed(name)).path;
export const HISTORY = `/history/v1.0${WS}`;
export const MLFLOW = `/mlflow/v1.0${WS}/api/2.0/mlflow`;

export const commandJob = (more = {}) => ({
  properties: {
    jobType: 'Command',
    command: 'python train.py',
    environmentId: `${WS}/environments/e/versions/1`,
    ...more,
  },
});

/** The calls that tests make, over any transport. A path without a leading slash is inside the workspace. */
function callsTo({ endpoint, token }, transport) {
  const send = async (method, path, body, options = {}) => {
    const url = new URL(/^(\/|http)/.test(path) ? path : `${WS}/${path}`, endpoint);
    if (url.pathname.startsWith('/subscriptions') && !url.searchParams.has('api-version')) {
      url.searchParams.set('api-version', '2024-10-01');
    }
    const headers = { authorization: `Bearer ${token}`, ...options.headers };
    const text = typeof body === 'object' ? JSON.stringify(body) : body;
    const reply = await transport({ ...options, method, url: url.href, headers, body: text });
    return { ...reply, body: reply.headers['content-type']?.includes('json') ? JSON.parse(reply.text) : undefined };
  };
  return {
    send,
    get: async (path) => (await send('GET', path)).body,
    put: (name, more) => send('PUT', `jobs/${name}`, commandJob(more)),
    status: async (name) => (await send('GET', `jobs/${name}`)).body.properties.status,
    details: async (name) => (await send('GET', `${HISTORY}/runs/${name}/details`)).body,
  };
}

export function simulated({ seed = 1, ...options } = {}) {
  const clock = new VirtualClock();
  const workspace = simulatedWorkspace({ clock, random: seededRandom(seed), ...options });
  const calls = callsTo(workspace, async (request) => {
    const sent = createPipelineRequest({ ...request, headers: createHttpHeaders(request.headers) });
    const { status, headers, bodyAsText } = await clock.run(workspace.httpClient.sendRequest(sent));
    return { status, headers: headers.toJSON(), text: bodyAsText };
  });
  return { clock, workspace, ...calls };
}

async function overSocket({ url, ...request }) {
  const reply = await fetch(url, request);
  return { status: reply.status, headers: Object.fromEntries(reply.headers), text: await reply.text() };
}

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

export const callsOverSocket = (workspace) => callsTo(workspace, overSocket);

/** A workspace that really runs commands, closed when the test ends. */
export async function served({ folder = scratch(), ...options } = {}) {
  const workspace = await serveWorkspace({ folder, ...options });
  onTestFinished(() => workspace.close());
  const calls = callsOverSocket(workspace);
  const ended = async (name) => {
    await eventually(() => expect(workspace.job(name).endedAt).toBeDefined());
    return calls.details(name);
  };
  const log = async (name, file = 'user_logs/std_log.txt') =>
    (await calls.send('GET', (await calls.details(name)).logFiles[file])).text;
  const run = async (name, body) => {
    expect(await calls.put(name, body)).toMatchObject({ status: 201 });
    return ended(name);
  };
  return { workspace, folder, ...calls, ended, log, run };
}

/** Uploads a folder by the route that Azure's tools take, and gives its `codeId`. */
export async function uploadCode({ send }, files, name = 'code') {
  const { body } = await send('POST', `codes/${name}/versions/1/startPendingUpload`, {});
  const { blobUri, credential } = body.blobReferenceForConsumption;
  const container = new ContainerClient(credential.sasUri);
  for (const [path, text] of Object.entries(files)) {
    await container.getBlockBlobClient(`src/${path}`).uploadData(Buffer.from(text));
  }
  const properties = { codeUri: `${blobUri}/src`, properties: { hash_sha256: `hash-of-${name}` } };
  return (await send('PUT', `codes/${name}/versions/1`, { properties })).body.id;
}

/** A zombie, which only waits for its parent to notice, counts as gone. */
export const isRunning = (pid) =>
  /^[^Z]/.test(
    spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`])
      .stdout.toString()
      .trim(),
  );
