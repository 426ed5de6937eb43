import type { Cause } from '../batch/batch.ts';
import type { ItemState } from './item.ts';
import type { Standing } from './measures.ts';
import type { Pace } from './pack.ts';
import type { Signs, Target } from './target.ts';

/** A page in figures. The head keeps one for each, and adds them up afresh every time: no count is ever a delta. */
export interface Tally extends ResultTally {
  /** The page's version. A tally replaces only one that is no newer. */
  version: number;
  /** The numbers of the last order that the page carried out, and of the last grant that it spent. */
  orders: number;
  grant: number;
  counts: Partial<Record<ItemState, number>>;
  /** Jobs created, and how many of them have been seen to end. */
  jobs: number;
  endedJobs: number;
  nodeMs: number;
  /** This field and those below are absent where they would be empty, which keeps the head of a large batch small. */
  live?: number;
  /** `nodeMs` was true at this time, and grows with so many nodes at work. */
  meter?: { at: number; nodes: number };
  /** By machine. */
  use?: Record<string, Use> | undefined;
  /** What an hour of one of the nodes at work costs, on average. */
  rate?: number | undefined;
  /** By target, in a batch that has several. */
  signs?: Record<Target, Signs> | undefined;
  running?: number;
  /** The targets on which the page has running jobs. */
  busy?: Target[];
  /** The targets on which the page's ready items found no seat. */
  crowded?: Target[];
  stuck?: number;
  /** Live packs that the batch waits for, even once their items have all ended. */
  packs?: number;
  pace?: Pace;
  /** No poll need visit the page's live jobs before this time. */
  lookAt?: number;
  reused?: number;
  /** Successful attempts whose items were then ordered to run again. */
  superseded?: number;
  /** Present on the page of the `then` job. */
  then?: ThenTally | undefined;
  strays?: string[];
  unanswered?: { count: number; at: number };
  startable?: { count: number; at: number };
  /** The latest wait for quota that one of its items is in. */
  quota?: { target: Target; message: string; until: number };
  refusals?: Refusals;
  /** Present if this tally sums up a shelf of finished pages, whose own tallies are in the record of this name. */
  shelf?: string;
  /** The page's record cannot be read, so these figures are the last that were known. */
  unreadable?: Unreadable;
  /** While none has succeeded: how many items have failed in each way, and one example. */
  failing?: { kind: string; count: number; example: string }[];
}

/** What some jobs have used of one machine. */
export interface Use {
  jobs?: number;
  nodeMs?: number;
  /** Of the jobs that have a price: of all, of those that are live, and of the attempts that failed. */
  cost?: number;
  ofLive?: number;
  wasted?: number;
  /** How many jobs have no price, and how many may have used more nodes than were counted. */
  unpriced?: number;
  partial?: number;
}

/** A page's part in the ranking. */
export interface ResultTally {
  unread?: number;
  undecided?: number;
  /** Succeeded items that will never have a value. */
  unranked?: number;
  best?: Standing;
  /** Changes when a value does, or a curve grows. */
  checksum?: number;
}

/** What Azure will not do for a batch: one example of each kind, in words that include the remedy. */
export interface Refusals {
  /** Why Azure does not cancel a live job. */
  cancel?: string;
  /** Why a job failed could not be read, so its retry was decided blind. */
  reason?: string;
  metric?: string;
}

/** How the `then` job's attempts at its present manifest stand. */
export interface ThenTally {
  state: ItemState;
  job?: string | undefined;
  cause?: Cause;
  message?: string;
  outputs: Record<string, string>;
  /** Its last attempt was a stray that had an earlier manifest. */
  isOutdated?: true | undefined;
}

interface Unreadable {
  problem: string;
  /** From then on, no PUT of the page's can still land. */
  quietAt: number;
  /** When the page's jobs were first canceled without their record. */
  canceledAt?: number;
}

/** Whether anything can still happen on the page without a new order. */
export const isOpen = ({ counts, live, unread }: Tally): boolean =>
  Boolean(counts.waiting || counts.active || live || unread);
