import * as yaml from 'yaml';
import { isTree, type Tree } from '../../core/base/json.ts';
import type { Problem } from '../../core/base/problem.ts';
import { refuseAtFirstLook } from './first-look.ts';
import { isJson, readJson } from './json-text.ts';
import { invalid, LazyOrigin, type Origin, origins, type Path, quote, tooLarge } from './places.ts';
import { asText, bare, JSON_NULL } from './scalars.ts';
import { MAX_DEPTH, parseYaml, placesIn } from './yaml-text.ts';

export const MAX_DOCUMENT_LENGTH = 4_000_000;
/** How much aliases may add to a document, in characters. A node counts as 20. */
const MAX_EXPANSION = 1_000_000;

const REMEDIES: Partial<Record<yaml.ErrorCode, string>> = {
  BAD_INDENT: 'Line up the keys of a map, and close every bracket.',
  BLOCK_AS_IMPLICIT_KEY: 'Line up the keys of a map, and put a value that holds ": " in quotes.',
  BAD_DQ_ESCAPE: 'Use single quotes, in which a backslash is only a backslash.',
  MISSING_CHAR: 'Close every quote and bracket, and follow each key with a colon and a space.',
};

/** Characters that pasted text brings along. The parser fails on them, but its message does not name the cause. */
const PASTED: [sign: RegExp, message: string, remedy: string][] = [
  [/^```/m, 'This is a Markdown fence.', 'Remove the lines that start with ```.'],
  [/^ *\t+(?![\t"{}[\]])/m, 'This line is indented with a tab.', 'Indent with spaces.'],
  [/(?<=^ *|[:-])\u00A0/m, 'This is a no-break space.', 'Type a plain space in its place.'],
  [/^ *\/\//m, 'Neither YAML nor JSON has // comments.', 'Remove it, or start it with #.'],
];

/**
 * Reads YAML or JSON text into maps, lists and scalars (see `bare`), recording where each was written. A repeated key is
 * refused unless `mayRepeat` allows it at that path, and then the last one counts.
 */
export function parseText(
  text: string,
  file?: string,
  mayRepeat?: (document: unknown, path: Path) => boolean,
): unknown {
  if (text.length > MAX_DOCUMENT_LENGTH) throw tooLarge(file);
  const source = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  refuseAtFirstLook(source, file);
  const isJsonText = isJson(source);
  const plain = isJsonText ? readJson(source, file, placesIn(source, file), MAX_DEPTH) : undefined;
  if (plain) return plain;
  const { documents, source: parsed, error } = parseYaml(source, file);
  const placeAt = placesIn(parsed, file);
  if (error || yaml.isScalar(documents[0]?.contents)) refusePasted(source, error?.pos[0] ?? 0, placeAt);
  if (error) {
    const remedy = REMEDIES[error.code] ?? 'Correct the line. Put a value that holds any of : # { } [ ] in quotes.';
    throw malformed(placeAt(error.pos[0]), `This is not valid YAML or JSON: ${error.message.slice(0, 200)}.`, remedy);
  }
  const [first, second] = documents.filter(({ contents }) => contents && !isEmpty(contents));
  if (second) throw malformed(placeAt(second.range[0]), 'A second document starts here.', 'Keep one in each file.');
  if (!first) return null;
  const document = new Expander(first, placeAt, file, isJsonText).expand(first.contents, 0, false);
  refuseRepeats(document, [], (path) => mayRepeat?.(document, path));
  return document;
}

function refuseRepeats(node: unknown, path: Path, isAllowed: (path: Path) => boolean | undefined): void {
  if (typeof node !== 'object' || node === null) return;
  const repeat = origins.get(node)?.repeats?.find(({ key }) => !isAllowed([...path, key]));
  if (repeat) throw malformed(repeat.place, `The key ${quote(repeat.key)} appears twice.`, 'Remove one of them.');
  for (const [key, each] of Object.entries(node)) refuseRepeats(each, [...path, key], isAllowed);
}

/**
 * Throws if pasted characters explain a parser's error. It looks only at the line of the error and the next, since
 * elsewhere they may be part of a value.
 */
function refusePasted(source: string, offset: number, placeAt: (offset: number) => string): void {
  const start = source.slice(0, offset).lastIndexOf('\n') + 1;
  const lines = source
    .slice(start, start + 1000)
    .split('\n', 2)
    .join('\n');
  for (const [sign, message, remedy] of PASTED) {
    const at = lines.search(sign);
    if (at >= 0) throw malformed(placeAt(start + at), message, remedy);
  }
}

const isEmpty = (node: unknown): boolean => yaml.isScalar(node) && node.type === 'PLAIN' && node.source === '';

const malformed = (place: string | undefined, message: string, remedy: string): Problem =>
  invalid({ code: 'malformed', place, message, remedy });

const reservedKey = (place: string): Problem =>
  malformed(place, 'The key "__proto__" is reserved.', 'Give it another name.');

/** Copies a document with its aliases and merge keys written out, within a budget. */
class Expander {
  readonly #targets = new Map<yaml.Alias, yaml.Node | undefined>();
  readonly #placeAt: (offset: number) => string;
  readonly #file: string | undefined;
  readonly #isJson: boolean;
  #expansion = 0;

  constructor(document: yaml.Document, placeAt: (offset: number) => string, file: string | undefined, isJson: boolean) {
    this.#isJson = isJson;
    this.#placeAt = placeAt;
    this.#file = file;
    const anchors = new Map<string, yaml.Node>();
    yaml.visit(document, {
      Node: (_, node, parents) => {
        if (parents.length > 2 * MAX_DEPTH) throw tooLarge(this.#place(node));
        if (yaml.isAlias(node)) this.#targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
  }

  expand(node: unknown, depth: number, isCopy: boolean): unknown {
    if (isCopy) this.#expansion += 20 + (yaml.isScalar(node) ? (node.source?.length ?? 0) : 0);
    if (this.#expansion > MAX_EXPANSION || (isCopy && depth > MAX_DEPTH)) {
      const message = 'The aliases here expand without bound.';
      throw invalid({ code: 'too_large', place: this.#place(node), message, remedy: 'Use fewer levels of aliases.' });
    }
    if (yaml.isAlias(node)) return this.expand(this.#target(node), depth + 1, true);
    if (yaml.isNode(node) && node.tag?.startsWith('!')) {
      throw malformed(this.#place(node), `YAML reads ${quote(node.tag)} as a tag.`, 'Put the value in quotes.');
    }
    if (yaml.isMap(node)) return this.#expandMap(node, depth, isCopy);
    if (yaml.isSeq(node)) {
      const list = node.items.map((item) => this.expand(item, depth + 1, isCopy));
      const entries = (): [string, string][] => node.items.map((item, index) => [String(index), this.#place(item)]);
      origins.set(list, new LazyOrigin(this.#file, this.#place(node), entries));
      return list;
    }
    if (!yaml.isScalar(node) || isEmpty(node)) return null;
    const isText = node.tag ? node.tag.endsWith(':str') : node.type !== 'PLAIN';
    if (this.#isJson && !isText && node.source === 'null') return JSON_NULL;
    return isText ? node.source : bare(node.source ?? '');
  }

  #expandMap(node: yaml.YAMLMap, depth: number, isCopy: boolean): Tree {
    const map: Tree = {};
    const entries = new Map<string, string>();
    const written = new Set<string>();
    const repeats: NonNullable<Origin['repeats']> = [];
    for (const pair of node.items) {
      const place = this.#place(pair.key ?? node);
      const key = asText(this.expand(pair.key, depth + 1, isCopy));
      const value = this.expand(pair.value, depth + 1, isCopy);
      if (typeof key !== 'string') throw malformed(place, 'This key is not text.', 'Put the value in quotes.');
      if (key === '__proto__') throw reservedKey(place);
      if (key === '<<') {
        for (const merged of [value].flat()) {
          merge(merged, map, entries, place);
          repeats.push(...(origins.get(Object(merged))?.repeats ?? []));
        }
        continue;
      }
      // Nothing is lost by repeating a key that had no value, as one of ADS's own cluster files does.
      if (written.has(key) && map[key] !== null) repeats.push({ key, place });
      written.add(key);
      map[key] = value;
      entries.set(key, place);
    }
    origins.set(map, { file: this.#file, place: this.#place(node), entries, repeats });
    return map;
  }

  #target(alias: yaml.Alias): yaml.Node {
    const target = this.#targets.get(alias);
    if (target) return target;
    const message = `No anchor above is named ${quote(alias.source)}.`;
    throw malformed(
      this.#place(alias),
      message,
      'Define the anchor first, or put a value that starts with * in quotes.',
    );
  }

  #place(node: unknown): string {
    return this.#placeAt((yaml.isNode(node) && node.range?.[0]) || 0);
  }
}

function merge(merged: unknown, map: Tree, entries: Map<string, string>, place: string): void {
  if (!isTree(merged)) throw malformed(place, 'Only maps can be merged with "<<".', 'Point the alias at a map.');
  for (const [key, value] of Object.entries(merged)) {
    if (Object.hasOwn(map, key)) continue;
    map[key] = value;
    entries.set(key, origins.get(merged)?.entries.get(key) ?? place);
  }
}

/** Copies a value that someone else parsed. Its places are dotted paths. */
export function copyValue(value: unknown, path: string[] = []): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const place = path.join('.') || undefined;
  if (path.length > MAX_DEPTH) throw tooLarge(place);
  const pairs = Object.entries(value).filter(([, each]) => each !== undefined);
  const entries = new Map(pairs.map(([key]) => [key, place ? `${place}.${key}` : key]));
  if (entries.has('__proto__')) throw reservedKey(place ?? '__proto__');
  const copies = pairs.map(([key, each]) => [key, copyValue(each, [...path, key])]);
  const copy = Array.isArray(value) ? copies.map(([, each]) => each) : Object.fromEntries(copies);
  origins.set(copy, { place, entries });
  return copy;
}
