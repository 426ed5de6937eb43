import {
  type Ending,
  type Failure,
  hasEnded,
  type Job,
  type LiveStatus,
  type MetricPoint,
  type Status,
} from './job.ts';
import type { JobBody } from './job-body.ts';

/** A version of some code, data, environment or component. */
export interface Asset {
  /** The asset's path in the workspace, such as `codes/train/versions/1`. */
  path: string;
  createdAt: number;
  properties: Record<string, unknown>;
}

export interface Logged {
  metrics?: (MetricPoint & { key: string })[] | undefined;
  params?: { key: string; value: string }[] | undefined;
  tags?: { key: string; value: string }[] | undefined;
}

/** One change to the records. They change in no other way, so replaying the changes rebuilds a workspace. */
export type Change =
  | { type: 'create'; name: string; at: number; body: JobBody; parent?: string | undefined }
  | { type: 'update'; name: string; body: JobBody }
  | { type: 'status'; name: string; at: number; status: Status; failure?: Failure | undefined }
  | { type: 'delete'; name: string; at: number }
  | ({ type: 'log'; name: string } & Logged)
  | { type: 'asset'; asset: Asset }
  | { type: 'metadata'; blob: string; metadata: Record<string, string> };

/** Everything that a workspace knows, apart from the bytes of its blobs. Lists of jobs are oldest first. */
export class Records {
  /** Every job ever created, deleted ones and pipeline steps included. */
  readonly jobs: Job[] = [];
  readonly assets = new Map<string, Asset>();
  readonly blobMetadata = new Map<string, Record<string, string>>();
  readonly now: () => number;
  readonly #save: (change: Change) => void;
  readonly #byName = new Map<string, Job>();
  readonly #byTag = new Map<string, Job[]>();
  readonly #byParent = new Map<string, Job[]>();

  constructor(now: () => number, save: (change: Change) => void = () => {}) {
    this.now = now;
    this.#save = save;
  }

  find(name: string): Job | undefined {
    const job = this.#byName.get(name);
    return job?.deletedAt === undefined ? job : undefined;
  }

  /** The jobs that have or once had this tag key. */
  tagged(key: string): readonly Job[] {
    return this.#byTag.get(key) ?? [];
  }

  children({ name }: Job): readonly Job[] {
    return this.#byParent.get(name) ?? [];
  }

  create(name: string, body: JobBody, parent?: string): Job {
    this.record({ type: 'create', name, at: this.now(), body, parent });
    return this.#named(name);
  }

  /** Moves a job to a live status. A job that has ended never changes, and one that is being canceled can only end. */
  advance(job: Job, status: LiveStatus): void {
    if (job.endedAt !== undefined || job.status === status || job.status === 'CancelRequested') return;
    this.record({ type: 'status', name: job.name, at: this.now(), status });
  }

  end(job: Job, ending: Ending): void {
    if (job.endedAt !== undefined) return;
    const outcome: { status: Status; failure?: Failure } =
      typeof ending === 'string'
        ? { status: ending }
        : { status: ending.endsCanceled ? 'Canceled' : 'Failed', failure: ending };
    this.record({ type: 'status', name: job.name, at: this.now(), ...outcome });
  }

  record(change: Change): void {
    this.#save(change);
    this.replay(change);
  }

  replay(change: Change): void {
    switch (change.type) {
      case 'create':
        this.#add(change);
        break;
      case 'update':
        this.#named(change.name).body = change.body;
        this.#index(this.#named(change.name));
        break;
      case 'status':
        setStatus(this.#named(change.name), change);
        break;
      case 'delete':
        this.#named(change.name).deletedAt = change.at;
        break;
      case 'log':
        track(this.#named(change.name), change);
        break;
      case 'asset':
        this.assets.set(change.asset.path, change.asset);
        break;
      case 'metadata':
        this.blobMetadata.set(change.blob, change.metadata);
        break;
      default:
        change satisfies never;
    }
  }

  #named(name: string): Job {
    const job = this.#byName.get(name);
    if (!job) throw new Error(`The local workspace has no record of job ${name}`);
    return job;
  }

  #add({ name, at, body, parent }: Change & { type: 'create' }): void {
    const status = body.jobType === 'Pipeline' ? 'Preparing' : 'Starting';
    const job: Job = {
      name,
      serial: this.jobs.length,
      parent,
      createdAt: at,
      body,
      status,
      timeline: [{ status, at }],
    };
    this.jobs.push(job);
    this.#byName.set(name, job);
    this.#index(job);
    if (parent) listIn(this.#byParent, parent).push(job);
  }

  #index(job: Job): void {
    for (const key of Object.keys(job.body.tags ?? {})) {
      const jobs = listIn(this.#byTag, key);
      const before = jobs.findLastIndex(({ serial }) => serial <= job.serial);
      if (jobs[before] !== job) jobs.splice(before + 1, 0, job);
    }
  }
}

function listIn<T>(lists: Map<string, T[]>, key: string): T[] {
  const list = lists.get(key) ?? [];
  lists.set(key, list);
  return list;
}

function setStatus(job: Job, { status, at, failure }: Change & { type: 'status' }): void {
  job.status = status;
  job.failure = failure;
  job.timeline.push({ status, at });
  if (status === 'Running') job.startedAt ??= at;
  if (status === 'CancelRequested') job.cancelAskedAt = at;
  if (hasEnded(status)) job.endedAt = at;
}

function track(job: Job, { metrics = [], params = [], tags = [] }: Logged): void {
  job.tracking ??= { metrics: new Map(), params: new Map(), tags: new Map() };
  for (const { key, ...point } of metrics) listIn(job.tracking.metrics, key).push(point);
  for (const { key, value } of params) job.tracking.params.set(key, value);
  for (const { key, value } of tags) job.tracking.tags.set(key, value);
}
