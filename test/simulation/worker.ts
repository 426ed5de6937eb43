// Runs the seeds that it is sent, one at a time. `run.mjs` bundles it.
import { writeFileSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import { recording } from './recording.ts';
import { simulate } from './simulate.ts';

parentPort.on('message', async ({ seed, explain, record }) => {
  const { world, ...result } = await simulate(seed);
  if (record) writeFileSync(`${record}/${seed}.txt`, await recording(world));
  parentPort.postMessage({ ...result, story: explain && (await story(world)) });
});

async function story({ plan, azure, ledger }) {
  const [id] = await ledger.heads.list();
  const time = (at) => new Date(at).toISOString().slice(11, 23);
  const pages = id ? await Promise.all((await ledger.pages(id).list()).map((page) => ledger.pages(id).read(page))) : [];
  return [
    JSON.stringify(plan),
    ...azure
      .jobs()
      .map(({ name, timeline }) => `${name} ${timeline.map(({ status, at }) => `${time(at)} ${status}`).join(', ')}`),
    ...pages.flatMap(({ items }) =>
      items.filter(({ attempts }) => attempts.length > 0).map((item) => JSON.stringify(item)),
    ),
    JSON.stringify(id && (await ledger.heads.read(id))),
  ].join('\n');
}
