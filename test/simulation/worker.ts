// Runs the seeds that it is sent, one at a time. `run.mjs` bundles it.
import { writeFileSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import { recording } from './recording.ts';
import { simulate } from './simulate.ts';

parentPort.on('message', async ({ seed, explain, record }) => {
  const { world, ...result } = await simulate(seed);
  if (record) writeFileSync(`${record}/${seed}.txt`, await recording(world));
  parentPort.postMessage({ ...result, story: explain && story(world) });
});

function story({ plan, azure, records, diary }) {
  const time = (at) => new Date(at).toISOString().slice(11, 23);
  const items = records.all('pages').flatMap((page) => page.items);
  return [
    JSON.stringify(plan),
    ...diary,
    ...azure
      .jobs()
      .map(
        (job) =>
          `${job.name} in ${azure.workspaceOf(job).id.name}: ${job.timeline.map(({ status, at }) => `${time(at)} ${status}`).join(', ')}`,
      ),
    ...items.filter(({ attempts }) => attempts.length > 0).map((item) => JSON.stringify(item)),
    ...records.all('heads').map((head) => JSON.stringify(head)),
  ].join('\n');
}
