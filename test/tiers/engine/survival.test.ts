import { it } from 'vitest';
import { SECOND } from '../../../src/core/base/time.ts';
import { batchOf, eventually, expectSuccess, gatherThroughKill, post } from '../../hosting/functions-host/scenarios.ts';
import { deploy } from './deployment.ts';

async function deployFor({ onTestFailed, onTestFinished }) {
  const service = await deploy();
  onTestFailed(service.printLogs);
  onTestFinished(service.stop);
  return service;
}

/**
 * Runs a batch, and calls `strike` at the worst moment: the workspace has created the fifth job and not answered its
 * PUT, so the ledger cannot know that it landed.
 */
async function expectToSurvive(service, strike) {
  const { azure } = service;
  azure.inject({ kind: 'job.put', when: () => azure.jobs().length === 4, fault: 'hang' });
  const lives = ['good', 'flaky', 'good', 'good', 'good', 'good', 'flaky', 'good'];
  const { id } = await post(service, batchOf('sturdy', lives, { concurrency: 3 }));
  await eventually(service, () => azure.requests().faulted === 1);
  await strike();
  await expectSuccess(service, id, [1, 2, 1, 1, 1, 1, 2, 1]);
}

it.concurrent('a batch survives its machine being killed and restarted', async (context) => {
  const service = await deployFor(context);
  await expectToSurvive(service, service.restart);
});

it.concurrent('a trigger loses and doubles no blob when its machine is killed in mid-gathering', async (context) => {
  await gatherThroughKill(await deployFor(context));
});

it.concurrent('the sweeper restarts a batch whose orchestration was terminated', async (context) => {
  const service = await deployFor(context);
  const [{ client }] = service.machines;
  await expectToSurvive(service, async () => {
    const [{ instanceId }] = await client.getStatusAll();
    await client.terminate(instanceId, 'by mistake');
  });
  context.expect(await client.getStatusAll()).toMatchObject([{ runtimeStatus: 'Terminated' }, { name: 'batch' }]);
});

it.concurrent('batches finish on two machines that share a hub', async (context) => {
  const service = await deployFor(context);
  await service.addMachine();
  // An orchestration runs on whichever machine holds its partition, and partitions take a while to spread.
  const drivesOne = ({ invocations }) => invocations.some(({ name }) => name === 'batch');
  const ids = [];
  await eventually(service, async () => {
    ids.push((await post(service, batchOf('shared', ['good', 'flaky']))).id);
    await service.clock.sleep(3 * SECOND);
    return service.machines.every(drivesOne);
  });
  for (const id of ids) await expectSuccess(service, id, [1, 2]);
});
