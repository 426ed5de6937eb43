import type { Workspace } from '../azureml/workspace.ts';
import type { Random } from '../core/base/random.ts';
import type { Site } from '../core/base/site.ts';
import type { WorkspaceId } from '../core/base/workspace-id.ts';
import type { Batch } from '../core/batch/batch.ts';
import type { PriceList } from '../core/batch/prices.ts';
import type { Head } from '../core/state/head.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Clock } from '../support/clock.ts';
import type { LogEntry } from './log.ts';

/** All that the use cases need from outside. A host, a command or a simulation supplies it. */
export interface Services {
  ledger: Ledger;
  clock: Clock;
  /** Outside tests, chance must be unguessable: ids and tokens come from it. */
  random: Random;
  /** Who is asking: the owner of new batches, and the one whose batch `@latest` is. */
  caller?: string | undefined;
  /** The operator's, from `AMLHERD_PRICES`. */
  prices?: PriceList | undefined;
  /** Where new batches run. Throws a Problem if none is named. */
  defaultWorkspace(): WorkspaceId;
  /** The other workspaces in which a service's batches may have targets. Absent where a batch may name any. */
  workspaces?: Site[] | undefined;
  connect(workspace: WorkspaceId): Promise<Workspace>;
  /** The address of Azure ML Studio, which depends on the cloud. */
  studio?: string;
  /** By `[WORKSPACE/]COMPUTE`, in lower case: the most jobs that all batches together may have live on it. */
  caps?: Map<string, number>;
  /** How long after its end the sweeper deletes a batch's record. By default it never does. */
  keepMs?: number | undefined;
  /** A service runs others' batches, whose jobs must not act with its identity. */
  isService?: boolean | undefined;
  /** Sends an event to whoever listens. */
  publish(event: CloudEvent): Promise<void>;
  /** Where people are told. Absent for a caller who hands batches to a service, and cannot know its channels. */
  channels?: Channels | undefined;
  /** Absent outside a function's invocation. */
  log?(entry: LogEntry): void;
  /** Absent where no host is at hand, and commands only write the ledger. */
  orchestrations?: Orchestrations;
  /** Throws a Problem for a batch that this host knows cannot run in that workspace. */
  vet?(batch: Batch, workspace: WorkspaceId): void;
  /** For a host that shares its ledger with others that it cannot see: whether this batch is its own to drive. */
  mayDrive?(head: Head): Promise<boolean>;
  /** Where no sweeper sees to it: whether any process is driving this batch. */
  isDriven?(head: Head): Promise<boolean>;
}

export interface Orchestrations {
  /** Does nothing if that instance is already running. */
  start(instance: string, batch: string): Promise<void>;
  isRunning(instance: string): Promise<boolean>;
  /** Cuts the orchestration's wait short, if it is running. Nothing depends on this. */
  wake(instance: string): Promise<void>;
  terminate(instance: string): Promise<void>;
  /** Removes the histories of ended instances that began before that time. */
  purge(before: number): Promise<void>;
}

/** The operator's webhooks, by `channelKey`. Their addresses are secrets, and never leave this object. */
export interface Channels {
  names: string[];
  /** The channel of batches that have no `notify`. */
  fallback?: string | undefined;
  /** The address of the service, if there is one for messages to link to. */
  home?: string | undefined;
  /** Never throws: it gives the reason if the webhook did not accept the event. */
  post(channel: string, event: CloudEvent, timeoutMs: number): Promise<string | undefined>;
  /** The notices that this process is sending, by name. */
  underWay: Map<string, Promise<void>>;
}

export const QUEUES = {
  requests: 'amlherd-requests',
  events: 'amlherd-events',
  jobEvents: 'amlherd-job-events',
  blobEvents: 'amlherd-blob-events',
};

export interface CloudEvent {
  specversion: '1.0';
  id: string;
  source: string;
  type: 'amlherd.batch.finished' | 'amlherd.batch.stalled' | 'amlherd.request.rejected';
  subject?: string;
  time: string;
  datacontenttype: 'application/json';
  data: unknown;
}

export function cloudEvent(event: Pick<CloudEvent, 'id' | 'type' | 'subject' | 'time' | 'data'>): CloudEvent {
  return { specversion: '1.0', source: 'amlherd', datacontenttype: 'application/json', ...event };
}
