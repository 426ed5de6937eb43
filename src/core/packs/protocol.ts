// What amlherd and a pack's runner, `on-node/pack/runner.py`, say to each other.

import { isTree } from '../base/json.ts';
import { addressOf } from '../batch/given-files.ts';
import type { Attempt } from '../state/item.ts';
import type { Pack } from '../state/pack.ts';

/** What a runner is told. */
export type RunnerOrder = Pack['rules'] & { items: ItemOrder[] };

export interface ItemOrder {
  item: number;
  /** The name that its job would have, had it one of its own. */
  name: string;
  /** Only data inputs and outputs are still placeholders in it. */
  command: string;
  /** Those that it does not share with the whole pack. */
  variables: Record<string, string>;
  /** Its place within each of the job's outputs. That of a folder is empty or ends in a slash. */
  outputs: Record<string, string>;
  limitMs?: number | undefined;
}

/** The end of a file, and whether that is all of it. */
export interface Tail {
  text: string;
  isAll: boolean;
}

/** A line of a pack's journal. `at` is by the node's clock. */
export type Report = { at: number } & (
  | { event: 'opened'; lanes: number }
  | { event: 'began'; item: number }
  | Ended
  /** The job was restarted in place while this item was under way. */
  | { event: 'interrupted'; item: number }
  /** No item that has not begun ever will. */
  | { event: 'closed' }
);

/** It is written once the item's log and outputs are closed. */
export interface Ended {
  event: 'ended';
  item: number;
  exitCode?: number;
  ms?: number;
  /** Present if the item was killed for reaching this limit. */
  limitMs?: number;
  /** Why the runner could not start the item, or keep what it left. */
  trouble?: string;
  /** The end of the log of an item that failed. */
  log?: string | null;
  /** By the paths in `measured`. Null for a file that is not there. */
  tails?: Record<string, Tail | null>;
  run?: string;
}

/** The reports in whole lines of a journal. A line that a lost node left unfinished says nothing. */
export function parseReports(lines: string): Report[] {
  return lines.split('\n').flatMap((line) => {
    try {
      const report: unknown = line && JSON.parse(line);
      return isTree(report) && typeof report.at === 'number' ? (report as Report) : [];
    } catch {
      return [];
    }
  });
}

export const ITEM_LOG = 'user_logs/std_log.txt';

export const packFolder = (job: string): string => addressOf(`amlherd/packs/${job}/`);

export const journalAddress = (job: string): string => `${packFolder(job)}journal.jsonl`;

/** Where a packed attempt has what Azure keeps of a job: its log, and the folders `outputs` and `logs`. */
export const packedArtifacts = ({ job, packed }: Pick<Attempt, 'job' | 'packed'>): string | undefined =>
  packed && `${packFolder(job)}${packed.item}/`;
