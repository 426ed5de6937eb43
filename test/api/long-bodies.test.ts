import { expect, test } from 'vitest';
import { parseText } from '../../src/spec/document/document.ts';
import { readJson } from '../../src/spec/document/json-text.ts';
import { origins } from '../../src/spec/document/places.ts';
import { MAX_READ_IN_PLACE, readSent } from '../../src/spec/read-sent.ts';
import { READERS } from '../../src/spec/readers.ts';
import { JOB } from '../support/world.ts';

const PADDING = `\n# ${'.'.repeat(MAX_READ_IN_PLACE)}`;

/** Values, and where each was written. */
function shown(node) {
  if (typeof node !== 'object') return typeof node === 'symbol' ? `bare ${node.description}` : node;
  const { place, entries } = origins.get(node);
  const within = Object.entries(node).map(([key, each]) => [key, entries.get(key), shown(each)]);
  return { place, isList: Array.isArray(node), within };
}

test.each([
  '{"a": [1.10, 1e3, -0, 12345678901234567890, 1e999, true, null], "b": {"2": "no", "1": ""}, "c": [[], {}]}',
  String.raw`["\"", "\\", "\\\"", "\u00e9\ud83d\ude00\n\/", "a, b: ]} # c", " é "]`,
  '\n {\n\t"constructor" : [ 1 ,\n 2 ]\n}',
])('JSON gives the values and places that the YAML reader gives: %s', (text) => {
  expect(readJson(text, undefined, String, 64)).toBeDefined();
  expect(shown(parseText(text))).toEqual(shown(parseText(`${text} # no JSON`)));
});

test('JSON with a repeated, merged or reserved key is read as YAML is', () => {
  expect(() => parseText('{"a": 1, "a": 2}')).toThrow('appears twice');
  expect(() => parseText('{"__proto__": 1}')).toThrow('reserved');
  expect(parseText('{"<<": {"a": "b"}}')).toEqual({ a: 'b' });
});

test.each([
  ['brackets', '['.repeat(3_900_000), 'too_large'],
  ['brackets that are JSON', `${'['.repeat(100_000)}${']'.repeat(100_000)}`, 'too_large'],
  ['stray brackets', `a: b\n${']'.repeat(3_900_000)}`, 'malformed'],
  ['two million values in YAML', `a: [${'1,'.repeat(1_990_000)}]`, 'too_large'],
])('a text of %s is refused', (_, text, code) => {
  expect(() => parseText(text)).toThrow(expect.objectContaining({ code }));
});

test('a long body is read while the event loop turns, to the same batch as a short one', async () => {
  const text = `job: ${JSON.stringify(JOB)}\nmatrix: {version: [1.10, no]}`;
  let hasTurned = false;
  setImmediate(() => {
    hasTurned = true;
  });
  expect(await readSent('start', text + PADDING)).toEqual(READERS.start(text));
  expect(hasTurned).toBe(true);
});

test('a mistake in a long body keeps its place and its remedy', async () => {
  await expect(readSent('cancel', `item: [1]${PADDING}`)).rejects.toMatchObject({
    name: 'Problem',
    kind: 'invalid',
    code: 'unknown_key',
    place: 'line 1, column 1',
    message: expect.stringContaining('"item"'),
    remedy: expect.stringContaining('items'),
  });
});
