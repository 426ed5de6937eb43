import { createHttpHeaders, createPipelineRequest } from '@azure/core-rest-pipeline';
import { seededRandom } from '../../src/core/random.ts';
import { VirtualClock } from '../../src/local/virtual-clock.ts';
import { WORKSPACE_PATH } from '../../src/local/workspace/identity.ts';
import { simulatedWorkspace } from '../../src/local/workspace/index.ts';

export const WS = WORKSPACE_PATH;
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
export function callsTo({ endpoint, token }, transport) {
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
