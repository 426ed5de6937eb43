import type { HttpClient } from '@azure/core-rest-pipeline';
import { type Random, randomText } from '../../../src/core/base/random.ts';
import { type Faults, NO_FAULTS } from '../../../src/emulator/model/faults.ts';
import type { Job } from '../../../src/emulator/model/job.ts';
import type { JobBody } from '../../../src/emulator/model/job-body.ts';
import { Records } from '../../../src/emulator/model/records.ts';
import type { Hooks, Inventory, Service } from '../../../src/emulator/model/service.ts';
import { type Listening, listen } from '../../../src/emulator/network/socket.ts';
import { assemble, type WorkspaceView } from '../../../src/emulator/workspace.ts';
import type { Clock } from '../../../src/support/clock.ts';
import { Agenda } from './agenda.ts';
import { asHttpClient } from './http-client.ts';
import { MemoryBlobs } from './memory-blobs.ts';
import type { Playwright, Script } from './scripts.ts';
import { SimulatedRunner } from './simulated-runner.ts';

export interface SimulationOptions extends Inventory, Hooks {
  clock: Clock;
  random: Random;
  /** Decides each job's life as it is created. By default all complete. */
  script?: Playwright;
  faults?: Partial<Faults>;
  /** How many jobs can run at once. By default, any number. */
  slots?: number;
}

export interface SimulatedWorkspace extends WorkspaceView {
  /** For the `httpClient` option of any Azure SDK client. */
  httpClient: HttpClient;
  /** The address to give along with `httpClient`. Nothing listens there. */
  endpoint: string;
  /** Adds a job as someone else would, with no request and no hook. By default it has already completed. */
  addJob(name: string, body?: Partial<JobBody>, script?: Script): Job;
  /** Also serves it on a loopback socket. */
  listen(port?: number): Promise<Listening>;
}

const PLAIN_JOB: JobBody = {
  jobType: 'Command',
  command: 'python train.py',
  environmentId: 'azureml:AzureML-minimal:1',
};

/** A workspace whose jobs follow scripts. With the same clock, chance and requests, it does the same every time. */
export function simulatedWorkspace(options: SimulationOptions): SimulatedWorkspace {
  const { clock, random, script = () => ({}), slots = Infinity } = options;
  const agenda = new Agenda(clock);
  const now = (): number => agenda.now();
  const service: Service = {
    records: new Records(now),
    blobs: new MemoryBlobs(now),
    random,
    token: `local-${randomText(random, 24)}`,
    inventory: options,
    hooks: { onCreate: options.onCreate, onCancel: options.onCancel, onDelete: options.onDelete },
    faults: { ...NO_FAULTS, ...options.faults },
  };
  const runner = new SimulatedRunner(service, agenda, script, slots);
  const catchUp = (): void => agenda.catchUp();
  const { handle, view } = assemble({ service, runner, catchUp, later: (ms, action) => agenda.after(ms, action) });

  return {
    ...view,
    httpClient: asHttpClient(handle, clock),
    endpoint: 'http://127.0.0.1:1',
    addJob(name, body, life = { phases: [] }) {
      catchUp();
      const job = service.records.create(name, body ? ({ ...PLAIN_JOB, ...body } as JobBody) : PLAIN_JOB);
      runner.start(job, life);
      return job;
    },
    listen: (port = 0) => listen(handle, clock, port),
  };
}
