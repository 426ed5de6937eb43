import { z } from 'zod';
import { isTree } from '../../core/base/json.ts';
import { keysIn, own } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { type Distribution, quantile } from '../../core/space/distribution.ts';
import { linesOf } from '../../core/space/lines.ts';
import { isSpaced, type Range, rangeValues } from '../../core/space/range.ts';
import type { Dimension, Exclusion, Matrix, Rows, RowsFile, SearchSettings } from '../../core/space/space.ts';
import * as f from '../document/fields.ts';
import { asText, JSON_NULL } from '../document/scalars.ts';
import { isRegex } from './file-filter.ts';

const VALUE = 'a single value; put a list or a map in quotes';
export const paramValue = z.preprocess(
  asText,
  z.string(VALUE).refine((value) => !value.includes('\0'), 'free of NUL characters, which no command can hold'),
);

/** A schema that picks a form by the value. Unlike a union, it reports the mistakes of the one form that was meant. */
const byForm = <T>(pick: (value: unknown) => z.ZodType<T>): z.ZodType<T> =>
  z.unknown().transform((value, context) => {
    const { data, error } = pick(value).safeParse(value);
    if (!error) return data;
    context.issues.push(...(error.issues as z.core.$ZodRawIssue[]));
    return z.NEVER;
  });

const rule = <T>(holds: (value: T) => boolean, error: string): z.core.$ZodCheck<T> =>
  z.refine<T>(holds, { error, abort: true });

/** Values that rounding cannot tell apart would make the same item twice. */
function isDistinct(range: Range): boolean {
  const { length, at } = rangeValues(range);
  return length < 2 || (at(0) !== at(1) && at(length - 2) !== at(length - 1) && Number.isFinite(length));
}

const range = f
  .fields({
    from: f.number,
    to: f.number,
    ...f.optional({ step: f.number, count: f.whole(1), scale: f.oneOf('linear', 'log'), integer: f.flag }),
  })
  .check(
    rule<Range>(({ step, count }) => step === undefined || !count, 'a range with "step" or "count", not both'),
    rule<Range>(
      ({ scale, from, to, step = 1 }) => scale !== 'log' || (from > 0 && to > 0 && step > 0),
      'a log range with both ends above 0, and a factor for any "step"',
    ),
    rule<Range>(({ from, to, step, count, scale }) => {
      const direction = step === undefined ? 1 : Math.sign(scale === 'log' ? Math.log(step) : step);
      return !!count || (direction !== 0 && direction * (to - from) >= 0);
    }, 'a range whose step leads from "from" to "to"'),
    rule<Range>((each) => !isSpaced(each) || isDistinct(each), 'a range whose values differ within 12 digits'),
  );

const values = f.listOf(paramValue).refine((list) => list.length > 0, 'a list of values, or a range');

const MAX_UNSHARED_KEYS = 100;
const MOSTLY_ALIKE = `a list in which no map lacks more than ${MAX_UNSHARED_KEYS} of the others' keys`;
const MAX_MATRICES = 100;
const MAX_STARTS = 100;

/** Every item gets every key, so maps with keys all their own would make a table of the square of their number. */
function areAlike(maps: object[]): boolean {
  const { length } = keysIn(maps);
  return maps.every((map) => length - Object.keys(map).length <= MAX_UNSHARED_KEYS);
}

const mapsOf = (value: z.ZodType<string>): z.ZodType<Params[]> =>
  z
    .array(f.mapOf(value))
    .min(1, 'a list of maps')
    .refine((list) => keysIn(list).length > 0, 'a list of maps, of which one at least has a key')
    .refine(areAlike, MOSTLY_ALIKE);

const maps = mapsOf(paramValue);
const list = byForm<string[] | Params[]>((value) => (Array.isArray(value) && isTree(value[0]) ? maps : values));

const span = { min_value: f.number, max_value: f.number };
const bell = { mu: f.number, sigma: f.positive };
const q = { q: f.positive };
const isSound = (each: Distribution): boolean => quantile(each, 1) < Infinity;

const distribution = f
  .byType({
    choice: { values: list },
    randint: { upper: f.whole(1) },
    uniform: span,
    loguniform: span,
    quniform: { ...span, ...q },
    qloguniform: { ...span, ...q },
    normal: bell,
    lognormal: bell,
    qnormal: { ...bell, ...q },
    qlognormal: { ...bell, ...q },
  })
  .refine((each) => !('min_value' in each) || each.min_value < each.max_value, 'a map with min_value below max_value')
  .refine((each) => each.type === 'choice' || isSound(each), 'within reach: a log distribution is given by exponents')
  .transform((each) => (each.type === 'choice' ? each.values : each));

export const filesSchema = f.fields({
  files: f.filledText,
  ...f.optional({ pattern: f.listOf(f.filledText), regex: f.filledText.refine(isRegex, "a regex in RE2's syntax") }),
});

const dimension = byForm<Dimension>((value) => {
  if (!isTree(value)) return list;
  if ('type' in value) return distribution;
  return 'files' in value ? filesSchema : range;
});

const matrix = f
  .mapOf(dimension)
  .refine((each) => Object.keys(each).length > 0, 'a map from each parameter to its values');

export const matrixSchema = byForm<Matrix | Matrix[]>((value) =>
  Array.isArray(value) && isTree(value[0])
    ? z.array(matrix).max(MAX_MATRICES, `a list of ${MAX_MATRICES} matrices at most`)
    : matrix,
);

export const toRows = (columns: string[], rows: string[][]): Rows => ({
  columns,
  lines: rows.map((cells) => JSON.stringify(cells)).join('\n'),
});

function isRow(line: string, width: number): boolean {
  try {
    const cells: unknown = JSON.parse(line);
    const isText = (cell: unknown): boolean => typeof cell === 'string' && !cell.includes('\0');
    return Array.isArray(cells) && cells.length === width && cells.every(isText);
  } catch {
    return false;
  }
}

function areRows(lines: string, width: number): boolean {
  for (const line of linesOf(lines)) if (!isRow(line, width)) return false;
  return true;
}

const settledRows = f
  .fields({ columns: z.array(f.text, 'a list of names'), lines: f.text })
  .refine(
    ({ columns, lines }) => lines === '' || (columns.length > 0 && areRows(lines, columns.length)),
    'a table with one text for each column in every row, and no NUL character',
  );

const cell = z.preprocess((value) => (value === null || value === JSON_NULL ? '' : value), paramValue);

const inlineRows = mapsOf(cell).transform((all) => {
  const columns = keysIn(all);
  const cellsOf = (map: Params): string[] => columns.map((name) => own(map, name) ?? '');
  return toRows(columns, all.map(cellsOf));
});

/** The shortest way to write a list, for a message that has little room. */
const plainRows = z.array(cell).transform((all) =>
  toRows(
    ['value'],
    all.map((value) => [value]),
  ),
);

const rowsFile = {
  file: f.filledText,
  ...f.optional({
    separator: f.text
      .transform((text) => text.replace(/^(tab|\\t)$/, '\t'))
      .refine((text) => /^[^"\r\n]$/.test(text), 'one character, or tab'),
    encoding: f.filledText,
    header_line: f.whole(1),
    decimal: f.oneOf('comma', 'point'),
  }),
};

const rowsFileSchema = f.fields(rowsFile);
export const localRowsSchema = f.fields({ ...rowsFile, paths_from: f.filledText.optional() });

export const rowsSchema = byForm<Rows | RowsFile>((value) => {
  if (Array.isArray(value)) return isTree(value[0]) ? inlineRows : plainRows;
  if (typeof value === 'string') return f.filledText.transform((file) => ({ file }));
  if (isTree(value) && 'file' in value) return rowsFileSchema;
  return isTree(value) && 'lines' in value ? settledRows : z.never('the path of a file, or a list of maps');
});

export const excludeSchema: z.ZodType<Exclusion[]> = f.listOf(
  f.mapOf(values).refine((exclusion) => Object.keys(exclusion).length > 0, 'a map from parameters to values'),
);

const seed = f.whole(0).default(0);
const sampled = { count: f.whole(1), seed };
const point = f.mapOf(paramValue).refine((each) => Object.keys(each).length > 0, 'a map from parameters to values');
const points = f.listOf(point).refine(({ length }) => length <= MAX_STARTS, `a list of ${MAX_STARTS} points at most`);
const method = <const Name extends string>(name: Name) => ({
  method: f.oneOf(name),
  start: points.optional(),
});

const METHODS: Record<SearchSettings['method'], z.ZodType<SearchSettings>> = {
  grid: f
    .fields({ ...method('grid'), count: f.whole(1).optional(), seed })
    .transform(({ seed: _unused, ...search }) => search),
  random: f.fields({ ...method('random'), ...sampled }),
  sobol: f.fields({ ...method('sobol'), ...sampled }),
  bayesian: f.fields({ ...method('bayesian'), ...sampled, initial: f.whole(1).optional() }),
  halving: f
    .fields({
      ...method('halving'),
      count: f.whole(1).optional(),
      seed,
      resource: f.filledText,
      min: f.positive.default(1),
      max: f.positive,
      rate: f.whole(2).default(3),
    })
    .refine(({ min, max }) => min <= max, 'a map with "min" no greater than "max"'),
};

const named = z.looseObject({ method: f.oneOf('grid', 'random', 'sobol', 'bayesian', 'halving') }, 'a map');

export const searchSchema = z
  .preprocess((value) => (typeof value === 'string' ? { method: value } : value), named)
  .pipe(byForm((value) => METHODS[named.parse(value).method]) as z.ZodType<SearchSettings, z.output<typeof named>>);
