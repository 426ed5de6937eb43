import type { Slice } from '../batches/queries/query.ts';

/** The pages of a list, fetched as they are read, up to `limit` entries in all. */
export async function* pagesOf<T>(
  fetch: (cursor: string | undefined) => Promise<Slice<T>>,
  limit = Infinity,
): AsyncGenerator<T[]> {
  let cursor: string | undefined;
  let left = limit;
  do {
    const { value, next } = await fetch(cursor);
    if (value.length > 0) yield value.slice(0, left);
    left -= value.length;
    cursor = next;
  } while (cursor !== undefined && left > 0);
}

export async function allOf<T>(fetch: (cursor: string | undefined) => Promise<Slice<T>>): Promise<T[]> {
  const all: T[] = [];
  for await (const page of pagesOf(fetch)) all.push(...page);
  return all;
}
