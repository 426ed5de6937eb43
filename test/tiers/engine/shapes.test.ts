import { afterAll, describe, expect, it } from 'vitest';
import { loadApp } from '../../../src/hosting/functions-host/app.ts';
import { Host } from '../../../src/hosting/functions-host/host.ts';
import { systemClock } from '../../../src/support/clock.ts';
import { startAzurite } from '../../support/azurite.ts';
import { startEngine } from './engine.ts';

const azurite = await startAzurite();
const engine = await startEngine({ AzureWebJobsStorage: azurite.connection }, './shapes.mjs');
const embedded = new Host(await loadApp(() => import('./shapes.mjs')), { clock: systemClock });
afterAll(async () => {
  embedded.stop();
  await engine.kill();
  await azurite.stop();
});

const completed = (output) => ({ runtimeStatus: 'Completed', output });
const failed = (output) => ({ runtimeStatus: 'Failed', output });
const inputs = [
  { type: 'string', value: '007' },
  { type: 'number', value: 7 },
  { type: 'string', value: 'True' },
  { type: 'undefined' },
];

describe.concurrent.each([
  ["Microsoft's engine", engine],
  ['the embedded host', embedded],
])('on %s', (_, { client }) => {
  async function reaches(id, ...statuses) {
    for (; ; await systemClock.sleep(200)) {
      const status = await client.getStatus(id);
      if (statuses.includes(status.runtimeStatus)) return status;
    }
  }

  it.each([
    ['bareValues', completed({ start: '', inputs, results: ['7', 7.5, null] })],
    ['failingActivity', completed([true, true])],
    ['failingOrchestrator', failed("Orchestrator function 'failingOrchestrator' failed: boom")],
    ['siblingOfAFailure', completed({ runs: 1 })],
    ['generations', { ...completed({ runs: 3 }), customStatus: null }],
    ['canceledTimer', completed('b')],
    ['wokenByAnEvent', completed([{ sent: true }, 'a']), ['wake']],
    ['eventBeforeContinueAsNew', completed('lost'), ['wake', 'go']],
    ['nonDeterministic', failed(expect.stringContaining('Non-Deterministic workflow detected'))],
    ['oversizedStatus', failed(expect.stringMatching(/status|16 KB/i))],
  ])('%s ends as expected', async (name, expected, events = []) => {
    await client.startNew(name, { instanceId: name });
    await reaches(name, 'Running', 'Completed', 'Failed');
    for (const event of events) await client.raiseEvent(name, event, { sent: true });
    expect(await reaches(name, 'Completed', 'Failed')).toMatchObject(expected);
  });

  it('an id is refused while it is live, and is free again once terminated', async () => {
    const start = () => client.startNew('wokenByAnEvent', { instanceId: 'single' });
    await reaches(await start(), 'Running');
    await expect(start()).rejects.toThrow('with the status Running already exists');
    await client.terminate('single', 'enough');
    expect(await reaches('single', 'Terminated')).toMatchObject({ output: 'enough' });
    await reaches(await start(), 'Running');
    await client.terminate('single', 'enough');
    await reaches('single', 'Terminated');
    expect(await client.purgeInstanceHistory('single')).toMatchObject({ instancesDeleted: 1 });
    await expect(client.getStatus('single')).rejects.toThrow('404');
  });
});
