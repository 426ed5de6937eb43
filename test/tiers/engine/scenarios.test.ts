import { afterAll, it } from 'vitest';
import { scenarios } from '../../hosting/functions-host/scenarios.ts';
import { deploy } from './deployment.ts';

const service = await deploy();
afterAll(service.stop);

it.concurrent.for(scenarios)("on Microsoft's engine, %s", ([, story], { onTestFailed }) => {
  onTestFailed(service.printLogs);
  return story(service);
});
