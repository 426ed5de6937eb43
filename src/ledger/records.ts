import type { Params } from '../core/base/params.ts';
import type { Site } from '../core/base/site.ts';
import type { Batch } from '../core/batch/batch.ts';
import type { Given } from '../core/batch/stages.ts';
import type { Landed } from '../core/schedules/blobs.ts';
import type { Rows, StoredRows } from '../core/space/space.ts';
import type { Head } from '../core/state/head.ts';

/** What makes two requests one batch. It holds the first head, so that anyone can finish an intake that died. */
export interface Claim {
  head: Head;
}

/** Written before a batch opens and removed once its end is announced: the sweeper reads these, not every head. */
export interface Marker {
  batch: string;
  opening: number;
  claim?: string;
  at: number;
  /** When the sweeper first found it old, and its batch with no head. */
  overdueAt?: number;
}

/** What a deleted batch leaves behind for as long as one of its PUTs could still land. */
export interface Tombstone {
  workspace: Head['workspace'];
  jobs: string[];
  /** By job, for those that are in another workspace. */
  sites?: Record<string, Site> | undefined;
  until: number;
  deleting?: Deleting | undefined;
}

/** How far a deletion of jobs has got that outlasted its request. */
export interface Deleting {
  request: {
    jobs?: { states?: string[] | undefined; names?: string[] | undefined } | undefined;
    keepRecord?: boolean | undefined;
  };
  /** The batch's opening when its jobs were chosen. */
  opening: number;
  total: number;
  /** How many Azure has been asked to delete. It has `refused` some of them, of which one is the `example`. */
  done: number;
  refused: number;
  example?: string | undefined;
  /** Until then somebody is at it, or is expected to be. */
  busyUntil: number;
}

/** The newest batch of a group comes first. The others stay until they have ended. */
export interface Group {
  turns: number;
  members: { batch: string; turn: number }[];
}

/** Which process drives a batch. */
export interface Lease {
  /** A name that the process drew at random. */
  holder: string;
  /** Zero once the process has released it. */
  until: number;
  pid?: number;
  host?: string;
  /** The process also has the batch's lock, so it is dead if that lock is free. */
  isLocked?: boolean;
}

export interface AdoptedJob {
  job: string;
  status: string;
  params: Params;
}

export interface Template {
  name: string;
  /** ISO 8601, in UTC. */
  publishedAt: string;
  batch: Batch;
}

/** An announcement on its way to one channel. */
export interface Notice {
  channel: string;
  batch: string;
  event: object;
  at: number;
  /** Nobody sends it before this time. */
  dueAt: number;
  failures: number;
  /** Why the channel did not accept it the last time. */
  refusal?: string;
  sentAt?: number;
}

/** The blobs that one write added to a trigger's waiting ones. Never changed. */
export interface Arrival {
  blobs: Landed[];
}

/** The blobs of one firing of a trigger, and the arrivals that they came from. Never changed. */
export interface Gathering extends Arrival {
  arrivals: string[];
}

/** A request that reached the poison queue, as it was sent. */
export interface Poisoned {
  at: number;
  text: string;
  /** The id that its sender was given, where that is known. */
  messageId?: string | undefined;
}

/** The part of a batch's source that only the workspace knows. It is listed once, so items never change their numbers. */
export interface ResolvedSource {
  /** In the order of the items. */
  jobs?: AdoptedJob[] | undefined;
  /** The files that each parameter ranges over. */
  files: Record<string, string[]>;
  rows?: Rows | StoredRows | undefined;
}

/** What a run of a stage was given, and a digest of that. */
export interface Launch extends Given {
  inputs: string;
}
