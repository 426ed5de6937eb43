import { writeFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { HISTORIES, replay } from '../../hosting/functions-host/replay.ts';
import { batchOf, eventually, jobsOf, post } from '../../hosting/functions-host/scenarios.ts';
import { deploy } from './deployment.ts';

/** The last episode of each generation of a batch's orchestration, which holds that generation's whole history. */
function generationsOf({ invocations }, id) {
  const generations = new Map();
  for (const { name, trigger } of invocations) {
    if (name !== 'batch') continue;
    const { instanceId, input, history } = JSON.parse(trigger.string);
    const began = history.find(({ EventType }) => EventType === 0).Timestamp;
    if (input.batch === id) generations.set(began, { name, instanceId, input, history });
  }
  return [...generations.values()];
}

/** One event a line, and without the fields that the engine left empty. */
function toText(generations) {
  const compact = (event) =>
    JSON.stringify(event, (key, value) => (value === null && key !== 'Result' ? undefined : value));
  const texts = generations.map(({ history, ...rest }) => {
    return `${JSON.stringify(rest).slice(0, -1)},"history":[\n${history.map(compact).join(',\n')}\n]}`;
  });
  return `[${texts.join(',')}]\n`;
}

it('records histories that the embedded host replays', async () => {
  const service = await deploy();
  onTestFinished(service.stop);
  const [machine] = service.machines;
  const resubmitted = await post(service, batchOf('resubmitted', ['flaky'], { poll: '10s' }));
  const canceled = await post(service, batchOf('canceled', ['endless'], { poll: '1h' }));
  await eventually(service, () => jobsOf(service, canceled.id).length > 0);
  await service.fetch(`/api/batches/${canceled.id}/cancel`, { method: 'POST' });
  await eventually(service, async () => (await machine.client.getStatusBy({ runtimeStatus: ['Completed'] }))[1]);

  for (const { id, name } of [resubmitted, canceled]) {
    const text = toText(generationsOf(machine, id));
    await expect(replay(JSON.parse(text))).resolves.toBeUndefined();
    if (process.env.RECORD_HISTORIES) writeFileSync(new URL(`${name}.json`, HISTORIES), text);
  }
});
