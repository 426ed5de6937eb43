import type { Site } from '../base/site.ts';
import type { WorkspaceId } from '../base/workspace-id.ts';
import type { Batch, Cause, StageMark } from '../batch/batch.ts';
import { batchIdOf } from '../batch/ids.ts';
import type { Pricing } from '../batch/prices.ts';
import type { Corrections } from './corrections.ts';
import type { NotReused } from './not-reused.ts';
import type { Policy } from './policy.ts';
import type { Steering } from './steering.ts';
import type { Tally, Use } from './tally.ts';
import type { Health, Silence, Target } from './target.ts';

export type Verdict = 'succeeded' | 'failed' | 'canceled';

export const ORDER_KINDS = ['cancel', 'retry', 'hold', 'release', 'rewind'] as const;

/**
 * Something for the pages to do, once and in turn. One write to the head thus steers a million items, including those
 * whose pages do not exist yet.
 */
export interface Order {
  /** From 1. A page remembers the number of the last order that it carried out. */
  number: number;
  kind: (typeof ORDER_KINDS)[number];
  /** Absent for the whole batch. For `hold`, the items that may still start. */
  items?: number[] | undefined;
  /** The retry came with corrected code or settings. */
  revised?: true | undefined;
  /** The values that the retry's revision changed. They hold for their items whether or not `items` names them. */
  corrections?: Corrections | undefined;
  /** For `rewind`: when the clock was found to have been set back, and by how much. */
  step?: ClockStep;
}

export interface ClockStep {
  at: number;
  ms: number;
}

/** Slots that one page may fill, once. They count as taken until the page shows that it has spent the grant. */
export interface Grant {
  number: number;
  slots: number;
}

/** Why a batch is being ended before its items are done. */
export interface Halt {
  reason: string;
  /** Absent where `tolerate` decides as usual. */
  verdict?: 'failed' | 'canceled';
}

/** A message that is ready to send. Its summary is kept as it was worded then, and the loop never reads it. */
export interface Announcement {
  opening: number;
  /** Present if the batch has stalled, and not ended: when that spell began. */
  stalledAt?: number;
  summary: object;
}

/** A spell in which the batch is on hold, or waits on a fault. */
export interface Stall {
  since: number;
  /** Present once the fault has been the quota: how many items had succeeded then. */
  succeeded?: number;
  isAnnounced?: true;
}

/** An attempt that did not succeed, and what was decided. */
export interface Setback {
  at: number;
  item: number;
  attempt: number;
  cause: Cause;
  message: string;
  decision: string;
}

export type TaskName = 'prepare' | 'submit' | 'observe' | 'steer' | 'launch' | 'announce';

/** A poll visits every page that has live jobs, in as many waves as that takes. */
export interface PollState {
  /** When the next poll begins. */
  at: number;
  pauseMs: number;
  /** No poll begins before this time, when Azure's read budget has recovered from the last one. */
  restUntil: number;
  /** The pages of the present wave. Any other is visited only for the jobs that events have named. */
  visiting: number[];
  /** The pages that the present poll has yet to visit. */
  left: number[];
  /** When the next glance is due, and the pages that the present wave glances at. `loop/glances.ts` explains them. */
  glance?: { at: number; pages: number[] };
}

export const firstPoll = (now: number): PollState => ({ at: now, pauseMs: 0, restUntil: 0, visiting: [], left: [] });

/** A batch's own record: its control state, and what it last learned of each page. */
export interface Head {
  id: string;
  name: string;
  key?: string;
  owner: string;
  /** In a group, the batch with the highest turn is the newest. */
  group?: { name: string; turn: number };
  /** The name of the claim that made the batch, if any. */
  claim?: string;
  /** A digest of what the batch runs and where. */
  content: string;
  workspace: WorkspaceId;
  /** Lets its bearer see how this one batch ends. */
  token: string;
  createdAt: number;

  total: number;
  /** The batch's items are jobs that existed before it, so every page must be made before a slot is free. */
  adopts?: true;
  /** Its jobs, as they were at first, are of the kind that `pack` takes. */
  isPackable?: true;
  /** Present when the batch has several jobs: what each was called when the batch began. */
  jobLabels?: string[];
  /** What was guessed about rows that came from a datastore: a line each for their encoding, header and units. */
  warnings?: string[];
  /** With `reuse`: why items had to run, as it was found before the first job. */
  notReused?: NotReused | undefined;
  /** The revision that new attempts run. */
  revision: string;
  prepared: boolean;
  policy: Policy;
  /** Present when the batch has a metric. */
  steering?: Steering;
  /** Present when the batch has stages, or a `then` job, which is the one stage named `then`. */
  stages?: StageState[] | undefined;
  /** Present in the head of a stage's run. */
  stage?: Omit<StageMark, 'after'> | undefined;
  /** With stages: how many more attempts the batch as a whole lets this head start. Each round sets it anew. */
  room?: number | undefined;
  /** With stages: what `update` has changed for all of them, begun or not. */
  updates?: { tolerate?: Batch['tolerate'] | undefined; attempts?: number | undefined } | undefined;

  /** A retry after the end opens the batch again, with a fresh deadline and budget. */
  opening: {
    number: number;
    at: number;
    nodeMsBefore: number;
    costBefore?: number;
    /** With `fail_fast: strict`: how many items had failed or been canceled before, and were not retried. */
    lostBefore?: number;
  };
  /** The orders that some page, made or not, has yet to carry out. */
  orders: Order[];
  lastOrder: number;
  /** The latest request to cancel or retry, so that one delivered twice counts once. Earlier ones have records. */
  requests: string[];
  paused: boolean;
  /** Present while the batch is on hold: the failure that all its first items shared. */
  hold?: string;
  halt?: Halt;
  /** Rises with every command, so that a driver which no event can reach still notices one. */
  commands: number;
  end?: { at: number; verdict: Verdict };
  /** Set once and for all. The batch no longer exists, and anyone may remove what is left of it. */
  deleted?: true;
  stall?: Stall;
  /** Endings and stalls that have not been announced. */
  outbox: Announcement[];

  /** By page number. A page that has not been made has none, and a shelf of finished pages has one, under its first. */
  tallies: Record<number, Tally>;
  grants: Record<number, Grant>;
  lastGrant: number;
  /** Where polling stands. 0.1.0 chose the key. */
  look: PollState;
  /** When the last round was. */
  roundAt: number;
  /** The budget counts running jobs up to this time, which stands still while Azure cannot be asked about them. */
  meteredAt: number;
  /** When the batch last had a job running on each target. Until then its queued jobs only waited their turn. */
  busyAt: Record<Target, number>;
  /** By target, for those that have been unwell. */
  health?: Record<Target, Health> | undefined;
  /** By site. */
  silent?: Record<Site, Silence> | undefined;
  /** Leave for one page to move so many queued jobs to idle targets. Each round sets it anew. */
  moves?: { page: number; count: number; to: Target[] } | undefined;
  pricing?: Pricing | undefined;
  troubles: Partial<Record<TaskName | 'aggregate', string>>;
  /** The latest few setbacks, oldest first. */
  setbacks: Setback[];

  /** The one orchestration that is meant to run. It counts as dead once `dueAt` has passed. */
  driver: { number: number; dueAt: number; hasRun: boolean };
}

/**
 * waiting ──its needs have succeeded──▶ due ──launch──▶ running ──▶ succeeded, failed or canceled
 *    ├── a need did not succeed ──▶ skipped      ├──▶ gated: its `when` is false, or that of a need
 *    └── a need is retried: back from any state  └──▶ stale: its run was given other values. Once that has ended, due
 */
export type StagePhase = 'waiting' | 'due' | 'stale' | 'running' | 'gated' | 'skipped' | Verdict;

export interface StageState {
  name: string;
  needs: string[];
  /** Worked out afresh in every round, by `loop/stages.ts`. */
  phase: StagePhase;
  /** What the last `launch` made of the results of the stages before it. */
  judged?: Judgement | undefined;
  /** Its items, as a batch of their own. */
  run?: Head | undefined;
  /** A digest of what the run was given. */
  inputs?: string | undefined;
  /** What is left to count of the runs that gave way to a later one. */
  past?: { jobs: number; nodeMs: number; strays: string[]; use?: Record<string, Use> };
}

export interface Judgement {
  /** Names the results that were judged. The judgement holds for as long as they do. */
  basis: string;
  /** The batch's opening at the time. */
  opening: number;
  /** A digest of what a run is to be given. */
  inputs?: string;
  /** Present if there is to be no run. */
  refusal?: { phase: 'gated' | 'failed'; reason: string };
}

/** The state of a batch, or of a stage's run, to which nothing has happened yet. */
export const untouchedHead = (now: number) =>
  ({
    createdAt: now,
    prepared: false,
    opening: { number: 1, at: now, nodeMsBefore: 0 },
    orders: [],
    lastOrder: 0,
    requests: [],
    paused: false,
    commands: 0,
    outbox: [],
    tallies: {},
    grants: {},
    lastGrant: 0,
    look: firstPoll(now),
    roundAt: now,
    meteredAt: now,
    busyAt: {},
    troubles: {},
    setbacks: [],
  }) satisfies Partial<Head>;

export const instanceId = ({ id, driver }: Head): string => `${batchIdOf(id)}.${driver.number}`;

export const FIRST_REVISION = '1';
