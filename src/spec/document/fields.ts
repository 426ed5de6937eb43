import { z } from 'zod';
import { isTree, type Json } from '../../core/base/json.ts';
import { DECIMAL } from '../../core/base/numbers.ts';
import { mapLeaves } from '../../core/base/objects.ts';
import { durationToMs, SECOND } from '../../core/base/time.ts';
import { paramsIn } from '../../core/job/params.ts';
import { asText, asValue } from './scalars.ts';

// The building blocks of the schemas. Each error text finishes the sentence "It must be ...": see `explain`.

export const text = z.preprocess(asText, z.string('text'));

export const filledText = text.refine((value) => value.trim() !== '', 'some text');

const hasParams = (value: unknown): boolean => typeof value === 'string' && paramsIn(value).length > 0;

/** Text of some form. A text with `${{params.x}}` is judged later, once for each value. */
export const textLike = (pattern: RegExp, form: string): z.ZodType<string> =>
  z.preprocess(
    asText,
    z.string(form).refine((value) => pattern.test(value) || hasParams(value), form),
  );

function toNumber(value: unknown): unknown {
  const typed = asText(value);
  const digits = typeof typed === 'string' ? typed.trim().replace(/(?<=\d)_(?=\d)/g, '') : '';
  return DECIMAL.test(digits) ? Number(digits) : typed;
}

export const number = z.preprocess(toNumber, z.number('a number'));

export function whole(least: number): z.ZodType<number> {
  const form = `a whole number, ${least} or more`;
  return z.preprocess(toNumber, z.int(form).min(least, form));
}

const POSITIVE = 'a number above 0';
export const positive = z.preprocess(toNumber, z.number(POSITIVE).positive(POSITIVE));

export const flag = z.preprocess((value) => {
  const typed = asText(value);
  return typeof typed === 'string' ? asValue(Symbol(typed.toLowerCase())) : typed;
}, z.boolean('true or false'));

const DURATION = 'a duration such as 90s, 5m, 3.5h or 2d';
export const duration = z.preprocess(
  asText,
  z.string(DURATION).refine((value) => durationToMs(value) >= 0, DURATION),
);
export const timeSpan = duration.refine((value) => durationToMs(value) !== 0, 'longer than nothing');

const SECONDS = 'whole seconds, or a duration such as 90m';
export const seconds = z.preprocess(
  (value) => {
    const ms = typeof value === 'string' ? durationToMs(value) : Number.NaN;
    return Number.isNaN(ms) ? toNumber(value) : Math.ceil(ms / SECOND);
  },
  z.int(SECONDS).min(1, SECONDS),
);

/** A field of a job, which a parameter may fill. */
export const orParam = <T>(schema: z.ZodType<T>): z.ZodType<T | string> =>
  z.union([schema, z.string().refine(hasParams, { abort: true })]);

/** The choice that a value spells. Like `az ml`, this minds neither case nor underscores. */
function spelt(value: unknown, choices: readonly string[]): unknown {
  const typed = asText(value);
  const letters = (word: string): string => word.toLowerCase().replace(/[-_]/g, '');
  return choices.find((choice) => typeof typed === 'string' && letters(choice) === letters(typed)) ?? typed;
}

export const oneOf = <const T extends readonly string[]>(...choices: T): z.ZodType<T[number]> =>
  z.preprocess((value) => spelt(value, choices), z.enum(choices));

export const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z.preprocess(
    (value) => (Array.isArray(value) || value === undefined ? value : value === null ? [] : [value]),
    z.array(item, 'a list'),
  );

export const mapOf = <T>(value: z.ZodType<T>): z.ZodType<Record<string, T>> => z.record(z.string(), value, 'a map');

export const textMap = mapOf(z.preprocess((value) => value ?? '', text));

export const json: z.ZodType<Json> = z.any().transform((value) => mapLeaves(value, asValue) as Json);
export const settings = mapOf(json);

/** A key with no value is as good as absent. `$schema`, and keys such as `x-defaults` that only hold anchors, are too. */
export function withoutBlanks(value: unknown): unknown {
  if (!isTree(value)) return value;
  const isBlank = ([key, each]: [string, unknown]): boolean => asValue(each) === null || /^(\$schema$|x-)/.test(key);
  return Object.fromEntries(Object.entries(value).filter((entry) => !isBlank(entry)));
}

/** A map that has no other keys than these. The error for another key lists them. */
export const exactly = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> =>
  z.strictObject(shape, { error: ({ code }) => (code === 'unrecognized_keys' ? Object.keys(shape).join() : 'a map') });

export const fields = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> =>
  z.preprocess(withoutBlanks, exactly(shape));

/** A map whose keys may all be left out. */
export const options = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess(withoutBlanks, exactly(shape).partial());

/** Makes every field of a shape optional. */
export const optional = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).partial().shape;

type Variants<Shapes extends Record<string, z.ZodRawShape>> = {
  [Type in keyof Shapes]: { type: Type } & z.output<z.ZodObject<Shapes[Type]>>;
}[keyof Shapes];

/** A map whose `type` decides its other keys. */
export function byType<Shapes extends Record<string, z.ZodRawShape>>(
  shapes: Shapes,
  fallback?: keyof Shapes,
): z.ZodType<Variants<Shapes>> {
  const types = Object.keys(shapes);
  const [first, ...rest] = Object.entries(shapes).map(([type, shape]) => exactly({ type: z.literal(type), ...shape }));
  const union = z.discriminatedUnion('type', [first ?? exactly({}), ...rest], {
    error: ({ code }) => (code === 'invalid_union' ? types.join() : 'a map'),
  });
  const withType = (value: unknown): unknown => {
    const map = withoutBlanks(value);
    return isTree(map) ? { ...map, type: spelt(map.type ?? fallback, types) } : map;
  };
  return z.preprocess(withType, union) as unknown as z.ZodType<Variants<Shapes>>;
}
