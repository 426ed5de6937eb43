// Our models of the two usual ways to run many jobs. Their client does no pacing. After a 429 it waits for
// Retry-After, or for a pause that doubles up to 15 s if that is longer.
import { createHttpHeaders, createPipelineRequest } from '@azure/core-rest-pipeline';
import { workspacePath } from '../../dist/src/core/base/workspace-id.js';

const ATTEMPTS = 3;
const hasEnded = (status) => status === 'Completed' || status === 'Failed';

function clientOf(clock, { id, endpoint, token, httpClient }) {
  const jobs = `${endpoint}${workspacePath(id)}/jobs`;
  const headers = createHttpHeaders({ authorization: `Bearer ${token}`, 'content-type': 'application/json' });
  async function send(method, url, body) {
    for (let pauseMs = 1000; ; pauseMs = Math.min(2 * pauseMs, 15_000)) {
      const reply = await httpClient.sendRequest(createPipelineRequest({ method, url, headers, body, requestId: 'x' }));
      if (reply.status !== 429) return JSON.parse(reply.bodyAsText);
      await clock.sleep(Math.max(pauseMs, Number(reply.headers.get('retry-after')) * 1000));
    }
  }
  const version = 'api-version=2024-10-01';
  return {
    get: async (name) => (await send('GET', `${jobs}/${name}?${version}`)).properties.status,
    async put(group, item, attempt) {
      const name = `${group}-${item}-${attempt}`;
      const environmentVariables = { AMLHERD_ITEM: `${item}`, AMLHERD_ATTEMPT: `${attempt}` };
      const job = { jobType: 'Command', command: 'python train.py', environmentId: 'azureml:AzureML-minimal:1' };
      const properties = { ...job, environmentVariables, tags: { [group]: '1' } };
      await send('PUT', `${jobs}/${name}?${version}`, JSON.stringify({ properties }));
      return name;
    },
    async list(group) {
      const statuses = new Map();
      for (let url = `${jobs}?${version}&tag=${group}`; url; ) {
        const page = await send('GET', url);
        for (const { name, properties } of page.value) statuses.set(name, properties.status);
        url = page.nextLink;
      }
      return statuses;
    },
  };
}

async function inThreads(threads, values, work) {
  const left = values[Symbol.iterator]();
  const thread = async () => {
    for (const value of left) await work(value);
  };
  await Promise.all(Array.from({ length: threads }, thread));
}

export const BASELINES = {
  /**
   * Submits everything from 30 threads, lists it all every 45 s, and resubmits once all have ended. It is given a tag to
   * list by, since Azure ML cannot list one experiment: without that it would read the unrelated jobs too.
   */
  async 'Batch AI loop'(clock, azure, { group, count, onSummary }) {
    const client = clientOf(clock, azure);
    let items = [...Array(count).keys()];
    for (let attempt = 1; attempt <= ATTEMPTS && items.length > 0; attempt++) {
      const names = new Map();
      await inThreads(30, items, async (item) => names.set(item, await client.put(group, item, attempt)));
      let statuses = new Map();
      while (!items.every((item) => hasEnded(statuses.get(names.get(item))))) {
        await clock.sleep(45_000);
        statuses = await client.list(group);
        onSummary(1);
      }
      items = items.filter((item) => statuses.get(names.get(item)) === 'Failed');
    }
  },

  /** As many workers as slots. Each submits an item, polls it every 15 s, and resubmits it if it fails. */
  async 'A poller a job'(clock, azure, { group, count, concurrency, onSummary }) {
    const client = clientOf(clock, azure);
    await inThreads(concurrency, Array(count).keys(), async (item) => {
      let status;
      for (let attempt = 1; attempt <= ATTEMPTS && status !== 'Completed'; attempt++) {
        const name = await client.put(group, item, attempt);
        for (status = undefined; !hasEnded(status); onSummary(1 / concurrency)) {
          await clock.sleep(15_000);
          status = await client.get(name);
        }
      }
    });
  },
};

/** When a scheduler with no delays would finish. A failed item goes on in its slot, or to the back of the queue. */
export function ideal(fateOf, count, slots, retriesFirst) {
  const waiting = Array.from({ length: count }, (_, item) => ({ item, attempt: 1 })).reverse();
  const running = [];
  let now = 0;
  let jobs = 0;
  while (waiting.length + running.length > 0) {
    while (running.length < slots && waiting.length > 0) {
      const next = waiting.pop();
      const { ms, fails } = fateOf(next.item, next.attempt);
      running.push({ ...next, fails, endsAt: now + ms });
    }
    const { item, attempt, fails, endsAt } = running.sort((a, b) => b.endsAt - a.endsAt).pop();
    now = endsAt;
    jobs++;
    if (fails && attempt < ATTEMPTS) waiting[retriesFirst ? 'push' : 'unshift']({ item, attempt: attempt + 1 });
  }
  return { ms: now, jobs };
}
