import { createHash, randomUUID } from 'node:crypto';

const SLICE = 65_536;

/** A hash of any JSON values. Stored names and contents are made with it, so the method can never change. */
export const digest = (...parts: unknown[]): string => hashJson(parts);

/** The SHA-256 of a value's JSON. A long text, such as a table of rows, goes in by slices and is never copied whole. */
export function hashJson(value: unknown, replace = (each: unknown): unknown => each): string {
  const [mark, long] = [randomUUID(), [] as string[]];
  const json = JSON.stringify(value, (_, each) => {
    if (typeof each !== 'string' || each.length <= SLICE) return replace(each);
    long.push(each);
    return mark;
  });
  const hash = createHash('sha256');
  for (const [index, part] of json.split(mark).entries()) {
    hash.update(part);
    for (const slice of slicesOf(long[index] ?? '')) hash.update(JSON.stringify(slice).slice(1, -1));
  }
  return hash.digest('hex');
}

/** No character is cut in two, since JSON writes each half by itself in another way. */
function* slicesOf(text: string): Generator<string> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + SLICE + Number((text.codePointAt(start + SLICE - 1) ?? 0) > 0xffff);
    yield text.slice(start, end);
  }
}
