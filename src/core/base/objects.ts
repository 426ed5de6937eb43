import { isTree } from './json.ts';

/** A record's own entry. Users choose the keys, and `constructor` is as good a name as any. */
export const own = <T>(record: Record<string, T> | undefined, key: string): T | undefined =>
  record && Object.hasOwn(record, key) ? record[key] : undefined;

/** The keys that any of the records has, in the order in which they first appear. */
export const keysIn = (records: object[]): string[] => [...new Set(records.flatMap((record) => Object.keys(record)))];

export function mapValues<From, To>(
  record: Record<string, From> | undefined,
  convert: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record ?? {}).map(([key, value]) => [key, convert(value, key)]));
}

/** Every string in a JSON value, with the keys that lead to it. */
export function* textsIn(value: unknown, path: string[] = []): Generator<{ text: string; path: string[] }> {
  if (typeof value === 'string') yield { text: value, path };
  if (typeof value !== 'object' || value === null) return;
  for (const [key, each] of Object.entries(value)) yield* textsIn(each, [...path, key]);
}

export function sum<T>(values: T[], figure: (value: T) => number | undefined): number {
  return values.reduce((total, value) => total + (figure(value) ?? 0), 0);
}

export function addTo<Key, Value>(groups: Map<Key, Value[]>, key: Key, value: Value): void {
  if (!groups.get(key)?.push(value)) groups.set(key, [value]);
}

/** A copy of any JSON value, with each part that is neither a list nor a map changed. */
export function mapLeaves(
  value: unknown,
  change: (leaf: unknown, path: string[]) => unknown,
  path: string[] = [],
): unknown {
  if (Array.isArray(value)) return value.map((each, at) => mapLeaves(each, change, [...path, String(at)]));
  return isTree(value) ? mapValues(value, (each, key) => mapLeaves(each, change, [...path, key])) : change(value, path);
}

/** The same, for its texts alone. */
export const mapTexts = <T>(value: T, change: (text: string, path: string[]) => string): T =>
  mapLeaves(value, (leaf, path) => (typeof leaf === 'string' ? change(leaf, path) : leaf)) as T;
