// A run of a stage has an id of its own, which begins with its batch's. Its pages and its jobs are named for it. Outside,
// in tags, variables and replies, only the batch's id is used.

import { MAX_ITEMS } from './batch.ts';

export const THEN = 'then';

/** The number under which a batch shows its `then` job. No item has it. */
export const THEN_ITEM = MAX_ITEMS;

/** No batch's id has two hyphens in a row. */
const SEPARATOR = '--';

/** The name is cut short, since the id is part of a tag's key, which Azure limits to 100 characters. */
export const runIdOf = (batch: string, stage: string, number: number): string =>
  `${batch}${SEPARATOR}${stage.toLowerCase().replaceAll('-', '_').slice(0, 12)}_${number}`;

export const thenIdOf = (batch: string): string => `${batch}${SEPARATOR}${THEN}`;

export const batchIdOf = (id: string): string => id.split(SEPARATOR, 1)[0] ?? id;

export const isRunId = (id: string): boolean => id.includes(SEPARATOR);

export const isThenId = (id: string): boolean => id.endsWith(thenIdOf(''));

/** An item's number as it is shown. */
export const shownNumber = (id: string, item: number): number => (isThenId(id) ? THEN_ITEM : item);

/** A job's name follows from its batch or run, its item and its attempt. */
export const jobName = (id: string, item: number, attempt: number): string =>
  isThenId(id) ? `${batchIdOf(id)}-${THEN}-${attempt}` : `${id}-${item}-${attempt}`;

/** `batch` is the id of a batch or of a run. For a pack, `item` is the first of its page. */
export function parseJobName(name: string): { batch: string; item: number } | undefined {
  const [, batch, item] = /^([a-z\d_-]+)-(?:pack(?=\d))?(\d+|then)-\d+$/.exec(name) ?? [];
  if (!batch) return undefined;
  return item === THEN ? { batch: thenIdOf(batch), item: 0 } : { batch, item: Number(item) };
}

/** An item's number, or in a batch with stages `STAGE/N`. */
export type ItemName = number | string;

export const nameOfItem = ({ item, stage }: { item: number; stage?: string | undefined }): ItemName =>
  stage === undefined ? item : `${stage}/${item}`;

/** A stage's name alone has no number. */
export function parseItemName(name: ItemName): { stage: string | undefined; item: number | undefined } {
  const [first = '', second] = String(name).split('/');
  const [stage, digits] = typeof name === 'number' || /^\d+$/.test(name) ? [undefined, first] : [first, second];
  return { stage, item: digits === undefined ? undefined : Number(digits) };
}

export const itemInWords = (item: ItemName): string => (item === THEN_ITEM ? THEN : `item ${item}`);
