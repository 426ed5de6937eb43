import type { Random } from '../../core/base/random.ts';
import type { BlobStore } from './blob-store.ts';
import type { Faults } from './faults.ts';
import { FIRST, type Identity } from './identity.ts';
import type { Job } from './job.ts';
import type { Records } from './records.ts';

export interface Compute {
  vmSize?: string;
  vmPriority?: 'Dedicated' | 'LowPriority';
  maxNodeCount?: number;
  /** Why the cluster last failed to grow. */
  errors?: { error: { code: string; message: string } }[] | null;
}

/** What the workspace holds from the start. Where a list is left out, any name exists. */
export interface Inventory {
  computes?: Record<string, Compute>;
  /** The registered environments, as `name:version`, oldest first. */
  environments?: string[];
  /** The datastores besides `workspaceblobstore` and `workspaceartifactstore`. */
  datastores?: string[];
  /**
   * One of `datastores`, to be the default in place of `workspaceblobstore`. Only a simulated workspace can set this.
   */
  defaultDatastore?: string;
  /** Datastores that point at the first workspace's container of that name, and so hold the same data in both. */
  sharedDatastores?: string[];
  /** Limits in cores, by family or as `TotalDedicatedCores` and `TotalLowPriorityCores`. Without them, none is shown. */
  quota?: Record<string, number>;
  coresInUse?: number;
}

/** Called as a request takes effect, so that a test can check invariants at every step. */
export interface Hooks {
  onCreate?(job: Job): void;
  /** Called for every cancel of a job that exists, before its status changes. */
  onCancel?(job: Job): void;
  onDelete?(job: Job): void;
}

/** What the routes and the runner of one workspace share. */
export interface Service {
  readonly identity: Identity;
  /** All the workspaces behind the endpoint, this one included. */
  readonly peers: readonly this[];
  readonly records: Records;
  readonly blobs: BlobStore;
  readonly random: Random;
  readonly token: string;
  readonly inventory: Inventory;
  readonly hooks: Hooks;
  faults: Faults;
}

/** The workspace whose storage account this is. */
export const ownerOf = <S extends Service>({ peers }: S, account: string): S | undefined =>
  peers.find(({ identity }) => identity.account === account);

/** The storage account that a datastore points at. */
export const accountOf = ({ identity, inventory }: Service, datastore: string): string =>
  (inventory.sharedDatastores?.includes(datastore) ? FIRST : identity).account;
