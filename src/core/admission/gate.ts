import type { Head } from '../state/head.ts';

/** One way in which a batch's items are held back. */
export interface Limit {
  /** How many more attempts may start. */
  room: number;
  /** The one page that the limit applies to, or those that have not been made. By default, the whole batch. */
  on?: number | 'unmade';
  /** When the limit lapses. Without that, only news or a command can lift it. */
  until?: number;
  /** What the batch is waiting on, where its counts do not make that plain. */
  reason?: string;
}

/** One reason why items may not start. It gives the limits that follow from a head, if any. */
export type Gate = (head: Head) => Limit[];
