import type { Seating } from '../core/admission/seats.ts';
import type { Batch } from '../core/batch/batch.ts';
import { batchIdOf, isThenId, thenIdOf } from '../core/batch/ids.ts';
import type { ScheduleState } from '../core/schedules/schedule.ts';
import type { TriggerState } from '../core/schedules/trigger.ts';
import type { Head } from '../core/state/head.ts';
import type { Page } from '../core/state/page.ts';
import type { Shelf } from '../core/state/shelves.ts';
import { Heads } from './heads.ts';
import { KINDS } from './kinds.ts';
import type {
  Arrival,
  Claim,
  Gathering,
  Group,
  Launch,
  Lease,
  Marker,
  Notice,
  Poisoned,
  ResolvedSource,
  Template,
  Tombstone,
} from './records.ts';
import type { Store } from './stores/store.ts';
import { Table } from './table.ts';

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
  /** By name in lower case, as are schedules and triggers. */
  readonly templates: Table<Template>;
  readonly schedules: Table<ScheduleState>;
  readonly triggers: Table<TriggerState>;
  readonly poisoned: Table<Poisoned>;
  /** By a digest of the event's id and the channel. */
  readonly notices: Table<Notice>;
  /** By workspace and compute. */
  readonly seatings: Table<Seating>;
  /** By workspace: the batches that have adopted jobs there, and may not have ended. */
  readonly adopters: Table<string[]>;
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
    this.heads = new Heads(store, 'heads', KINDS.head);
    this.seatings = new Table(store, 'seatings', KINDS.seating);
    this.adopters = new Table(store, 'adopters', KINDS.adopters);
    this.claims = new Table(store, 'claims', KINDS.claim);
    this.markers = new Table(store, 'unfinished', KINDS.marker);
    this.tombstones = new Table(store, 'tombstones', KINDS.tombstone);
    this.groups = new Table(store, 'groups', KINDS.group);
    this.leases = new Table(store, 'leases', KINDS.lease);
    this.resolvedSources = new Table(store, 'listings', KINDS.resolvedSource);
    this.templates = new Table(store, 'templates', KINDS.template);
    this.schedules = new Table(store, 'schedules', KINDS.schedule);
    this.triggers = new Table(store, 'triggers', KINDS.trigger);
    this.poisoned = new Table(store, 'poisoned', KINDS.poisoned);
    this.notices = new Table(store, 'notices', KINDS.notice);
  }

  pages(batch: string): Table<Page> {
    return new Table(this.#store, `pages/${batch}`, KINDS.page);
  }

  /** By revision: the batch as it was sent. Never changed. The runs of its stages share it, and its rows too. */
  specs(batch: string): Table<Batch> {
    return new Table(this.#store, `specs/${batchIdOf(batch)}`, KINDS.spec);
  }

  /** By a digest of what it holds: a run of the batch's rows. Never changed. */
  rows(batch: string): Table<{ lines: string }> {
    return new Table(this.#store, `rows/${batchIdOf(batch)}`, KINDS.rows);
  }

  /** By revision: what its labels and inline assets came to in the workspace. Never changed. */
  references(batch: string): Table<Record<string, string>> {
    return new Table(this.#store, `references/${isThenId(batch) ? batchIdOf(batch) : batch}`, KINDS.references);
  }

  /** By the id of a stage's run: what earlier stages gave it. Never changed. */
  launches(batch: string): Table<Launch> {
    return new Table(this.#store, `launches/${batchIdOf(batch)}`, KINDS.launch);
  }

  /** The ids under which a batch may have pages: its own, and those of every run that its stages have had. */
  async idsWithin(batch: string): Promise<string[]> {
    return [batch, thenIdOf(batch), ...(await this.launches(batch).list())];
  }

  /** By page, in a batch with `reuse`: a digest of each item's data before it had a job. An entry never changes. */
  stamps(batch: string): Table<Record<string, string>> {
    return new Table(this.#store, `stamps/${batch}`, KINDS.stamps);
  }

  /** The tallies of finished pages. Never changed. */
  shelves(batch: string): Table<Shelf> {
    return new Table(this.#store, `shelves/${batch}`, KINDS.shelf);
  }

  /** By the digest of its name: a request to cancel or retry that has been carried out. */
  requests(batch: string): Table<object> {
    return new Table(this.#store, `requests/${batch}`, KINDS.request);
  }

  /** By job name: an event says that the job has changed. */
  hints(batch: string): Table<{ at: number }> {
    return new Table(this.#store, `hints/${batch}`, KINDS.hint);
  }

  arrivals(trigger: string): Table<Arrival> {
    return new Table(this.#store, `arrivals/${trigger}`, KINDS.arrival);
  }

  /** By slot. */
  gatherings(trigger: string): Table<Gathering> {
    return new Table(this.#store, `gatherings/${trigger}`, KINDS.gathering);
  }

  /** By the start of a blob's digest: for the rest of each, when the trigger put that blob in a batch. */
  seen(trigger: string): Table<Record<string, number>> {
    return new Table(this.#store, `seen/${trigger}`, KINDS.seen);
  }

  /** Removes all of a batch but its head, claim and marker. */
  async clearContents(batch: string): Promise<void> {
    for (const id of await this.idsWithin(batch)) {
      for (const table of [this.pages(id), this.references(id), this.stamps(id), this.hints(id), this.shelves(id)]) {
        await table.clear();
      }
      await this.resolvedSources.delete(id);
    }
    for (const table of [this.specs(batch), this.rows(batch), this.launches(batch), this.requests(batch)]) {
      await table.clear();
    }
    await this.leases.delete(batch);
  }
}

export const markerName = (batch: string, opening: number): string => `${batch}_${opening}`;

export const batchOfMarker = (name: string): string => name.replace(/_\d+$/, '');
