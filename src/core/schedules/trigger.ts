// When a trigger's gathering closes. `src/batches/catalog/gatherings.ts` says how no blob is lost or doubled.

import { type Duration, durationToMs } from '../base/time.ts';
import type { Submission } from '../batch/batch.ts';
import type { FiringView, Starter } from './firings.ts';

export const TRIGGER_OVERLAPS = ['queue', 'allow'] as const;

export interface Trigger {
  /** The start of the blobs' addresses. */
  prefix: string;
  /** As in an ignore file, for the path below the prefix. */
  pattern?: string | string[] | undefined;
  /** How long blobs are gathered, from the first. */
  gather: Duration;
  /** With `queue`, the gathering goes on while the trigger's last batch is unfinished. */
  overlap: (typeof TRIGGER_OVERLAPS)[number];
  batch: Submission;
  /** A paused trigger goes on gathering. Left out, it stays as it was. */
  paused?: boolean | undefined;
}

export interface TriggerState extends Starter {
  trigger: Omit<Trigger, 'paused'>;
  /** The slot of the last gathering that was closed. */
  through: number;
}

export interface TriggerView extends Trigger {
  name: string;
  paused: boolean;
  /** How many blobs are in no batch yet. Repeated events count too, until their gathering closes. */
  waiting: number;
  firings: FiringView[];
}

export function defineTrigger(
  earlier: TriggerState | undefined,
  name: string,
  sent: Trigger,
  now: number,
): TriggerState {
  const { paused = earlier?.paused ?? false, ...trigger } = sent;
  return { through: now, pending: [], firings: [], ...earlier, name, trigger, paused };
}

/** `firstAt` is when the oldest waiting blob was heard of. Only one gathering is ever closed and not yet started. */
export function close(state: TriggerState, firstAt: number | undefined, now: number, isBusy: boolean): TriggerState {
  const { trigger, paused, pending, through } = state;
  // A time in the future shows that the clock was set back, which must not hold the blobs up.
  const isDue = firstAt !== undefined && Math.abs(now - firstAt) >= durationToMs(trigger.gather);
  if (!isDue || paused || pending.length > 0 || (isBusy && trigger.overlap === 'queue')) return state;
  const slot = Math.max(now, through + 1);
  return { ...state, through: slot, pending: [slot] };
}
