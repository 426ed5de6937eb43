import iconv from 'iconv-lite';
import { expect, it } from 'vitest';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { paramsOf } from '../../core/space/support.ts';
import { problemOf, readFiles } from '../support.ts';

const read = (content, options = '', command = 'train') =>
  readFiles(`job: {command: "${command}", environment: "azureml:env:1"}\nrows: {file: rows.txt, ${options}}`, {
    'rows.txt': content,
  });

const PLAIN = 'name,lr\ncafé,0.10\nb,1e-3\n';

it.each([
  ['commas', PLAIN],
  ['semicolons and CRLF', 'name;lr\r\ncafé;0.10\r\nb;1e-3'],
  ['tabs and CR', 'name\tlr\rcafé\t0.10\r"b"\t1e-3\r'],
  ['bars and spaces', ' name | lr\ncafé | 0.10\n b| 1e-3'],
  ["Excel's sep line", 'sep=:\nname:lr\ncafé:0.10\nb:1e-3'],
  ['a padded title and empty rows', 'Runs for May,,\n,,\nname,lr,\ncafé,0.10,\n,,\n\nb,1e-3,\n  \n'],
  ['notes', `# Exported: today, by hand\n${PLAIN}# the end`],
  ['row numbers', '"","name","lr"\n"1","café",0.10\n"2","b",1e-3'],
  ['its header repeated', 'name,lr\ncafé,0.10\nname,lr\nb,1e-3'],
  ['a byte order mark', `\uFEFF${PLAIN}`],
  ['UTF-16', iconv.encode(PLAIN, 'utf-16')],
  ['windows-1252', iconv.encode(PLAIN, 'windows-1252')],
  ['JSON Lines', '{"name": "caf\\u00e9", "lr": 0.10}\n\n{"lr": 1e-3, "name": "b"}\n'],
  ['a JSON list', '[\n {"name": "café",\n  "lr": 0.10},\n {"name": "b", "lr": "1e-3"}\n]'],
])('reads a file with %s, keeping values as typed', async (_, content) => {
  expect(paramsOf(await read(content))).toEqual([
    { name: 'café', lr: '0.10' },
    { name: 'b', lr: '1e-3' },
  ]);
});

it.each([
  ['a,b\n"x, ""y""\nz",5" disk', '', { a: 'x, "y"\nz', b: '5" disk' }],
  ['a\tb\tc\n\t" x"\t', '', { a: '', b: ' x', c: '' }],
  ['a;b\nx,y,z;1', '', { a: 'x,y,z', b: '1' }],
  ['{"a": [64, {"b": "]"}], "c": null, "d": true}', '', { a: '[64, {"b": "]"}]', c: '', d: 'true' }],
  ['a;b\n0,5;x', 'decimal: comma', { a: '0.5', b: 'x' }],
  ['a;b\n1.200,5;1.200', 'decimal: comma', { a: '1200.5', b: '1200' }],
  ['a;b\n0,5;x', 'decimal: point', { a: '0,5', b: 'x' }],
  ['by,me\na,b\n1,2', 'header_line: 2', { a: '1', b: '2' }],
  ['a,b;c\n1,2;3', 'separator: ";", decimal: point', { 'a,b': '1,2', c: '3' }],
  [iconv.encode('a\nпривет', 'windows-1251'), 'encoding: windows-1251', { a: 'привет' }],
])('reads %j with {%s}, and settles to itself', async (content, options, params) => {
  const batch = await read(content, options);
  expect(paramsOf(batch)).toEqual([params]);
  expect(parseBatch(JSON.stringify(batch))).toEqual(batch);
});

it("takes the NaN and Infinity that Python's json writes", async () => {
  expect(paramsOf(await read('{"a": NaN, "b": -Infinity}'))).toEqual([{ a: 'NaN', b: '-Infinity' }]);
});

it('takes None above numbers for a value', async () => {
  expect(paramsOf(await read('depth\nNone\n4'))).toEqual([{ depth: 'None' }, { depth: '4' }]);
});

it.each(['Prompts\n\nprompt\nhello', 'Author,me\n\nprompt,n\nhello,1'])(
  'tells the header of %j by the names that the job uses',
  async (content) => {
    expect(paramsOf(await read(content, '', 'say ${{params.prompt}}'))).toMatchObject([{ prompt: 'hello' }]);
  },
);

it.each([
  ['a,b\n1,2\n"x\ny",3\n4', 5, 'only 1 of 2 cells'],
  ['a,b\n1,0,5', 2, '"5" under no name'],
  ['a;b\n1;0,5', 2, 'decimal comma'],
  ['a,b;c\n1,2;3', 1, 'may be separated by'],
  ['prompt\nhello, world\nbye, now', 1, 'Either this line or line 2'],
  ['Prompts\n\nprompt\nhello', 1, 'may be a title'],
  ['a b\n1 2', 1, 'unknown separator'],
  ['0.1,8\n0.2,16', 1, 'cannot name a column'],
  ['a,b\n1,2\n3,"open\n4,5', 3, 'quotes'],
  ['a,b\n', 1, 'no rows'],
  ['', 1, 'no header'],
  ['PK\u0003\u0004\0\0', 1, 'NUL'],
  [iconv.encode('a\nпривет', 'windows-1251'), 2, 'encoding'],
  ['{"a": 1}\n{"b": 1}', 2, 'only one of this row and the first'],
  ['{"a": 1, "a": 2}', 1, 'twice'],
  ['{"a": 1}\n{"a": None}', 2, 'not a JSON object'],
  ['{"a": 1}\n{"a": 2', 2, 'not a JSON object'],
  ['[{"a": 1},', 1, 'never closed'],
])('refuses %j, naming the line and the cause', async (content, line, words) => {
  expect(await problemOf(() => read(content))).toMatchObject({
    place: `rows.txt:${line}`,
    message: expect.stringContaining(words),
  });
});

it.each([
  ['is named sum and sums nothing', 'pool,n\nmean,4\nmax,4\nsum,4', ''],
  ['is a sum with no such label', 'name,n\na,1\nb,2\nc,3', ''],
  ['holds totals, when told where the header is', 'name,n\na,1\nb,2\nTotal,3', 'header_line: 1'],
])('runs a last row that %s', async (_, content, options) => {
  expect(paramsOf(await read(content, options))).toHaveLength(3);
});
