import type { HttpClient } from '@azure/core-rest-pipeline';
import { type Random, randomText, seededRandom } from '../../../src/core/base/random.ts';
import { Cloud } from '../../../src/emulator/cloud.ts';
import { type Faults, NO_FAULTS } from '../../../src/emulator/model/faults.ts';
import { FIRST, type Identity, identityOf, idNamed } from '../../../src/emulator/model/identity.ts';
import type { Job } from '../../../src/emulator/model/job.ts';
import type { JobBody } from '../../../src/emulator/model/job-body.ts';
import { Records } from '../../../src/emulator/model/records.ts';
import type { Hooks, Inventory, Service } from '../../../src/emulator/model/service.ts';
import { guidOf } from '../../../src/emulator/model/signatures.ts';
import { type Listening, listen } from '../../../src/emulator/network/socket.ts';
import type { WorkspaceView } from '../../../src/emulator/workspace.ts';
import type { Clock } from '../../../src/support/clock.ts';
import { Agenda } from './agenda.ts';
import { asHttpClient } from './http-client.ts';
import { MemoryBlobs } from './memory-blobs.ts';
import type { Playwright, Script } from './scripts.ts';
import { SimulatedRunner } from './simulated-runner.ts';

/** What each of several workspaces has of its own. */
export interface WorkspaceOptions extends Inventory, Hooks {
  /** Decides each job's life as it is created. By default all complete. */
  script?: Playwright;
  faults?: Partial<Faults>;
  /** How many jobs can run at once. By default, any number. */
  slots?: number;
}

export interface SimulationOptions extends WorkspaceOptions {
  clock: Clock;
  random: Random;
  /**
   * More workspaces behind the same endpoint, by `[[SUBSCRIPTION/]GROUP/]NAME`. Each has the first one's `script` unless
   * it gives its own, and none of its other options.
   */
  others?: Record<string, WorkspaceOptions>;
}

export interface SimulatedView extends WorkspaceView {
  /** Adds a job as someone else would, with no request and no hook. By default it has already completed. */
  addJob(name: string, body?: Partial<JobBody>, script?: Script): Job;
}

export interface SimulatedWorkspace extends SimulatedView {
  /** For the `httpClient` option of any Azure SDK client. */
  httpClient: HttpClient;
  /** The address to give along with `httpClient`. Nothing listens there. */
  endpoint: string;
  /** By the keys of the option. */
  others: Record<string, SimulatedView>;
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
  const { clock } = options;
  const agenda = new Agenda(clock);
  const now = (): number => agenda.now();
  const catchUp = (): void => agenda.catchUp();
  const token = `local-${randomText(options.random, 24)}`;
  const cloud = new Cloud();
  const peers: Service[] = [];

  function add(identity: Identity, own: WorkspaceOptions, random: Random): SimulatedView {
    const service: Service = {
      identity,
      peers,
      records: new Records(now),
      blobs: new MemoryBlobs(now),
      random,
      token,
      inventory: own,
      hooks: { onCreate: own.onCreate, onCancel: own.onCancel, onDelete: own.onDelete },
      faults: { ...NO_FAULTS, ...own.faults },
    };
    peers.push(service);
    const script = own.script ?? options.script ?? (() => ({}));
    const runner = new SimulatedRunner(service, agenda, script, own.slots ?? Infinity);
    return {
      ...cloud.add({ service, runner, catchUp, later: (ms, action) => agenda.after(ms, action), openedAt: now() }),
      addJob(name, body, life = { phases: [] }) {
        catchUp();
        const job = service.records.create(name, body ? ({ ...PLAIN_JOB, ...body } as JobBody) : PLAIN_JOB);
        runner.start(job, life);
        return job;
      },
    };
  }

  const first = add(FIRST, options, options.random);
  const others = Object.entries(options.others ?? {}).map(([name, own]) => {
    // The seed follows from the token, so that another workspace takes nothing from the first one's chance.
    const seed = Number.parseInt(guidOf(token + name), 16);
    return [name, add(identityOf(idNamed(name)), own, seededRandom(seed))];
  });
  return {
    ...first,
    others: Object.fromEntries(others),
    httpClient: asHttpClient(cloud.handle, clock),
    endpoint: 'http://127.0.0.1:1',
    listen: (port = 0) => listen(cloud.handle, clock, port),
  };
}
