import type { Seating } from '../core/admission/seats.ts';
import type { Params } from '../core/base/params.ts';
import type { Batch } from '../core/batch/batch.ts';
import type { ScheduleState } from '../core/schedules/schedule.ts';
import type { Rows } from '../core/space/space.ts';
import type { Head } from '../core/state/head.ts';
import type { Page } from '../core/state/page.ts';
import type { Store } from './stores/store.ts';
import { Table } from './table.ts';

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
}

/** What a deleted batch leaves behind for as long as one of its PUTs could still land. */
export interface Tombstone {
  workspace: Head['workspace'];
  jobs: string[];
  until: number;
}

/** The newest batch of a group comes first. The others stay until they have ended. */
export interface Group {
  turns: number;
  members: { batch: string; turn: number }[];
}

/** Which host drives a batch, where several share the ledger. */
export interface Lease {
  holder: string;
  until: number;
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

/** A request that reached the poison queue, as it was sent. */
export interface Poisoned {
  at: number;
  text: string;
}

/** The part of a batch's source that only the workspace knows. It is listed once, so items never change their numbers. */
export interface ResolvedSource {
  /** In the order of the items. */
  jobs?: AdoptedJob[] | undefined;
  /** By parameter. */
  files: Record<string, string[]>;
  rows?: Rows | undefined;
}

/** Everything that amlherd stores. The ledger is the truth: any orchestration can be started afresh from it. */
export class Ledger {
  readonly heads: Table<Head>;
  readonly claims: Table<Claim>;
  readonly markers: Table<Marker>;
  readonly tombstones: Table<Tombstone>;
  readonly groups: Table<Group>;
  /** By batch, as are resolved sources. */
  readonly leases: Table<Lease>;
  readonly resolvedSources: Table<ResolvedSource>;
  /** By name in lower case, as are schedules. */
  readonly templates: Table<Template>;
  readonly schedules: Table<ScheduleState>;
  readonly poisoned: Table<Poisoned>;
  /** By workspace and compute. */
  readonly seatings: Table<Seating>;
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
    this.heads = new Table(store, 'heads');
    this.seatings = new Table(store, 'seatings');
    this.claims = new Table(store, 'claims');
    this.markers = new Table(store, 'unfinished');
    this.tombstones = new Table(store, 'tombstones');
    this.groups = new Table(store, 'groups');
    this.leases = new Table(store, 'leases');
    this.resolvedSources = new Table(store, 'listings');
    this.templates = new Table(store, 'templates');
    this.schedules = new Table(store, 'schedules');
    this.poisoned = new Table(store, 'poisoned');
  }

  pages(batch: string): Table<Page> {
    return new Table(this.#store, `pages/${batch}`);
  }

  /** By revision: the batch as it was sent. Never changed. */
  specs(batch: string): Table<Batch> {
    return new Table(this.#store, `specs/${batch}`);
  }

  /** By revision: what its labels and inline assets came to in the workspace. Never changed. */
  references(batch: string): Table<Record<string, string>> {
    return new Table(this.#store, `references/${batch}`);
  }

  /** By job name: an event says that the job has changed. */
  hints(batch: string): Table<{ at: number }> {
    return new Table(this.#store, `hints/${batch}`);
  }

  /** Removes all of a batch but its head, claim and marker. */
  async clearContents(batch: string): Promise<void> {
    for (const table of [this.pages(batch), this.specs(batch), this.references(batch), this.hints(batch)]) {
      await table.clear();
    }
    await this.resolvedSources.delete(batch);
    await this.leases.delete(batch);
  }
}

export const markerName = (batch: string, opening: number): string => `${batch}_${opening}`;
