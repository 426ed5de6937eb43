// JSON is YAML, but the YAML parser takes ten times the time and a kilobyte for each value. This gives the same result.
import type { Tree } from '../../core/base/json.ts';
import { LazyOrigin, origins } from './places.ts';
import { bare, JSON_NULL } from './scalars.ts';

export function isJson(source: string): boolean {
  try {
    JSON.parse(source);
    return true;
  } catch {
    return false;
  }
}

class NotPlain extends Error {}

/**
 * Reads a map or a list that `isJson`, with its numbers as they were typed. Undefined for what the YAML reader has more
 * to say about: a repeated or special key, or more than `maxDepth` levels.
 */
export function readJson(
  source: string,
  file: string | undefined,
  placeAt: (offset: number) => string,
  maxDepth: number,
): unknown {
  const between = /[\s,:]*/y;
  const word = /[^\s,\]}]*/y;
  const unescaped = /[^"\\]*/y;
  let at = 0;
  const pass = (pattern: RegExp): void => {
    pattern.lastIndex = at;
    pattern.test(source);
    at = pattern.lastIndex;
  };

  const readScalar = (): string | symbol => {
    const start = at;
    if (source[at++] !== '"') {
      pass(word);
      return source[start] === 'n' ? JSON_NULL : bare(source.slice(start, at));
    }
    for (pass(unescaped); source[at] === '\\'; pass(unescaped)) at += 2;
    at++;
    return JSON.parse(source.slice(start, at));
  };

  const read = (depth: number): unknown => {
    const start = at;
    if (source[at] !== '[' && source[at] !== '{') return readScalar();
    if (depth > maxDepth) throw new NotPlain();
    const node: unknown[] | Tree = source[at++] === '[' ? [] : {};
    const keys: string[] = [];
    const offsets: number[] = [];
    for (pass(between); source[at] !== ']' && source[at] !== '}'; pass(between)) {
      offsets.push(at);
      if (Array.isArray(node)) node.push(read(depth + 1));
      else {
        const key = String(readScalar());
        if (key === '<<' || key === '__proto__' || Object.hasOwn(node, key)) throw new NotPlain();
        keys.push(key);
        pass(between);
        node[key] = read(depth + 1);
      }
    }
    at++;
    const entries = (): [string, string][] =>
      offsets.map((offset, index) => [keys[index] ?? String(index), placeAt(offset)]);
    origins.set(node, new LazyOrigin(file, placeAt(start), entries));
    return node;
  };

  try {
    pass(between);
    return '[{'.includes(source.charAt(at)) ? read(0) : undefined;
  } catch (error) {
    if (error instanceof NotPlain) return undefined;
    throw error;
  }
}
