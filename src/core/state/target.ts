/**
 * Where an attempt runs, by name. The default target is the batch's workspace, on whatever compute the job itself names.
 * Any other is a compute with a limit, as `SITE/NAME` if it is in another workspace. `admission/targets.ts` knows what each
 * allows.
 */
export type Target = string;

export const DEFAULT_TARGET: Target = '';

/** Undefined where the job's own compute stands. */
export const computeOf = (target: Target): string | undefined => target || undefined;

/**
 * well ──its jobs fail through no fault of theirs──▶ resting ──▶ probed with one job ──it runs──▶ well
 *                                                       ▲──────────────it fails──┘ for twice as long
 */
export interface Health {
  /** When the target last became well or unwell. Only jobs that were recorded since then tell how it is now. */
  since: number;
  /** How many rests it has had, with no long spell of health between. */
  rests: number;
  /** Present while it is unwell: why, and when it may be probed. */
  fault?: { reason: string; until: number } | undefined;
  /** It has no quota at all, and is not probed. */
  isLeftOut?: true;
}

/**
 * One of a batch's several workspaces that does not answer. Its jobs are waited for, and it is sent nothing but a knock: a
 * job that probed it would be stranded there.
 */
export interface Silence {
  reason: string;
  since: number;
  knockAt: number;
}

/** What one page's jobs tell of a target. */
export interface Signs {
  /** The latest few failures that were the target's. */
  faults: { at: number; recordedAt: number; reason: string; kind?: 'quota' | 'setUp' | undefined }[];
  /** When a job last showed the target to be well, and when the newest such job was recorded. */
  well?: { at: number; recordedAt: number } | undefined;
  /** When the newest job that has begun to run was recorded, and the newest that is live. */
  begun?: number | undefined;
  newest?: number | undefined;
  live: number;
  /** How many live jobs have not begun, since when one that could move has been queued, and how many are moving. */
  unbegun: number;
  queuedSince?: number | undefined;
  moving: number;
  /** How many PUTs have failed, and are being repeated. */
  unanswered?: number | undefined;
}
