import { createHash } from 'node:crypto';
import iconv from 'iconv-lite';
import { describe, expect, it, vi } from 'vitest';
import { MAX_ITEMS } from '../../../src/core/batch/batch.ts';
import { mostRows } from '../../../src/spec/rows/limit.ts';
import { parseRows } from '../../../src/spec/rows/read-rows.ts';
import { digest } from '../../../src/support/digest.ts';
import { JOB, problemOf, readFiles } from '../support.ts';

const parse = (content, options = {}) =>
  parseRows(Buffer.from(content), 'rows.txt', { onDoubt() {}, ...options }, '${{params.id}}');

const VALUES = Array.from({ length: 3000 }, (_, id) => [String(id), `é😀 "${id}",\r\n}{${'x'.repeat(id % 150)}.`]);
const CSV = `id,text\r\n${VALUES.map(([id, text]) => `${id},"${text.replaceAll('"', '""')}"\r\n`).join('')}`;
const OBJECTS = VALUES.map(([id, text]) => ({ id, text }));
const JSON_LINES = OBJECTS.map((row) => `${JSON.stringify(row)}\n`).join('');

describe('a table that is read in many pieces', () => {
  it.each([
    ['CSV', CSV],
    ['CSV in UTF-16', iconv.encode(CSV, 'utf-16be')],
    ['JSON Lines', JSON_LINES],
    ['a JSON list on one line', iconv.encode(JSON.stringify(OBJECTS), 'utf-16be')],
    ['an indented JSON list', JSON.stringify(OBJECTS, null, 2)],
  ])('keeps every value, as %s', async (_, content) => {
    const lines = VALUES.map((cells) => JSON.stringify(cells)).join('\n');
    expect(await parse(content)).toEqual({ columns: ['id', 'text'], lines });
  });

  it.each([
    ['a short row', `${CSV}7\r\n${CSV}`, 6002],
    ['a NUL', `${CSV}\0${CSV}`, 6002],
    ['a broken object', `${JSON_LINES}{"id": 1,\n${JSON_LINES}`, 3001],
  ])('names the line of %s far down', async (_, content, line) => {
    expect((await problemOf(() => parse(content))).place).toBe(`rows.txt:${line}`);
  });

  it('lets other work run between its pieces', async () => {
    let turns = 0;
    const count = () => {
      turns++;
      next = setImmediate(count);
    };
    let next = setImmediate(count);
    await parse(`id\n${'123456789\n'.repeat(100_000)}`);
    clearImmediate(next);
    expect(turns).toBeGreaterThan(20);
  });

  it('has the digest of its JSON, wherever a slice ends', () => {
    for (const lines of [CSV, '😀'.repeat(70_000), `x${'😀'.repeat(70_000)}`]) {
      const parts = [{ lines, again: lines }, 'workspace'];
      expect(digest(...parts)).toBe(createHash('sha256').update(JSON.stringify(parts)).digest('hex'));
    }
  });
});

describe('a table with too many rows', () => {
  it.each([
    ['CSV', `id,n\n${'"1",2\n'.repeat(100_000)}`],
    ['JSON Lines', '{"id":1}\n'.repeat(100_000)],
  ])('is refused before any row is parsed, as %s', async (_, content) => {
    const stringify = vi.spyOn(JSON, 'stringify');
    const { code } = await problemOf(() => parse(content, { most: 1000 }));
    const rowsMade = stringify.mock.calls.filter(([value]) => Array.isArray(value)).length;
    stringify.mockRestore();
    expect([code, rowsMade]).toEqual(['too_many_items', 0]);
  });

  it('is told from one that only has many lines', async () => {
    const notes = `id,n\n${'1,2\nid,n\n\n,\n# note\n'.repeat(1000)}`;
    const prose = `id,n\n1,"${'line\n'.repeat(9000)}"\n`;
    for (const content of [notes, prose]) expect((await parse(content, { most: 1000 })).columns).toEqual(['id', 'n']);
    expect((await problemOf(() => parse(`${notes}3,4`, { most: 1000 }))).code).toBe('too_many_items');
  });

  it('is refused in a batch file, with the way out', async () => {
    const files = { 'rows.csv': `id\n${'1\n'.repeat(3 * MAX_ITEMS)}` };
    expect(await problemOf(() => readFiles(JSON.stringify({ job: JOB, rows: 'rows.csv' }), files))).toMatchObject({
      message: expect.stringContaining('more than 1,000,000 rows'),
      remedy: expect.stringContaining('"chunk"'),
    });
  });

  it.each([
    { chunk: 5000 },
    { search: { method: 'random', count: 10 } },
    { search: { method: 'grid', count: 10 } },
    { jobs: [{ type: 'sweep' }] },
  ])('is not refused where %j makes few items of it', (batch) => {
    expect(mostRows(batch)).toBe(Infinity);
  });
});

it('warns of short rows that it takes for comments', async () => {
  const doubts = [];
  const { lines } = await parse('id,n\n#1,1\n#2\n3,3\n#4\n', { onDoubt: (doubt) => doubts.push(doubt) });
  expect(lines).toBe('["#1","1"]\n["3","3"]');
  expect(doubts).toMatchObject([{ line: 3, message: expect.stringMatching(/"#2".*is not run.*1 more/) }]);
});
