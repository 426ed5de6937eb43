// The batch file's JSON Schema, for editors. It follows from the zod schema, and must never mark a file that we accept.
import { z } from 'zod';
import { mapValues } from '../../core/base/objects.ts';
import { JOB_KEYS, jobSchema } from '../job/job-schema.ts';
import { batchShape } from './batch-schema.ts';
import { stageShape } from './settle-stages.ts';

type Schema = z.core.JSONSchema.JSONSchema;
type Part = z.core.JSONSchema._JSONSchema;

/** A shared part that is longer than this, as JSON, gets a definition of its own. */
const MAX_INLINE_LENGTH = 100;

const SCALARS: Record<string, Part> = {
  text: { type: ['string', 'number', 'boolean', 'null'] } as unknown as Schema,
  // A number may be written as text, since a parameter, a binding or a unit may be part of it.
  number: { type: ['number', 'string', 'null'], pattern: '\\d|\\$\\{\\{' } as unknown as Schema,
};

const refer = (name: string): Schema => ({ $ref: `#/definitions/${name}` });

export function batchJsonSchema(): Schema {
  const stage = z.strictObject({ job: jobSchema, ...batchShape, ...stageShape });
  const file = z.strictObject({ job: jobSchema, ...batchShape, stages: z.record(z.string(), stage) });
  const strict = z.toJSONSchema(file, { target: 'draft-7', io: 'input', unrepresentable: 'any', reused: 'ref' });
  const loosener = new Loosener(strict.definitions as Record<string, Schema>);
  const batch = loosener.loosen(strict, 'batch');
  // A plain job file is a batch too.
  const properties = { ...Object.fromEntries(JOB_KEYS.map((key) => [key, {}])), ...batch.properties };
  const { definitions } = loosener;
  return JSON.parse(
    JSON.stringify({ $schema: strict.$schema, title: 'amlherd batch', ...batch, properties, definitions }),
  );
}

/**
 * zod describes a field as it is once read, and a file may write it in many ways: a number as text, a list of one as its
 * item, a map as the path of a file. So only keys and single values are checked, and choices become suggestions.
 */
class Loosener {
  /** Each definition is named for the first key that uses it, since zod's numbers shift with every change. */
  readonly definitions: Record<string, Part> = { ...SCALARS };
  readonly #numbered: Record<string, Schema>;
  readonly #done = new Map<string, Schema>();
  readonly #open = new Map<string, { name: string; isCyclic: boolean }>();

  constructor(numbered: Record<string, Schema>) {
    this.#numbered = numbered;
  }

  loosen(part: Part | undefined, key: string): Schema {
    if (typeof part !== 'object') return {};
    const { $ref, allOf, oneOf, anyOf = oneOf, type, properties, additionalProperties, items } = part;
    const choices = part.const === undefined ? part.enum : [part.const];
    if ($ref) return this.#follow($ref.replace(/.*\//, ''), key);
    if (allOf) return this.loosen(allOf[0], key);
    if (anyOf) return { anyOf: anyOf.map((each) => this.loosen(each, key)) };
    if (choices) return { examples: choices };
    if (type === 'array') return Array.isArray(items) ? {} : { items: this.loosen(items, key) };
    if (type === 'number' || type === 'integer') return refer('number');
    if (type !== 'object') return type ? refer('text') : {};
    if (!properties) return { additionalProperties: this.loosen(additionalProperties, key) };
    const known = mapValues(properties, (each, name) => this.loosen(each, name));
    // The sections of a cluster take any key, and list under `unused` those that have no effect.
    if (additionalProperties !== false || 'unused' in known) return { properties: known };
    return { properties: known, patternProperties: { '^(\\$schema$|x-)': {} }, additionalProperties };
  }

  #follow(id: string, key: string): Schema {
    const [done, open] = [this.#done.get(id), this.#open.get(id)];
    if (done) return done;
    if (open) return refer(Object.assign(open, { isCyclic: true }).name);
    let name = key;
    for (let count = 2; name in this.definitions; count++) name = `${key}_${count}`;
    const visit = { name, isCyclic: false };
    this.#open.set(id, visit);
    this.definitions[name] = {};
    const schema = this.loosen(this.#numbered[id], key);
    const isInline = !visit.isCyclic && JSON.stringify(schema).length <= MAX_INLINE_LENGTH;
    if (isInline) delete this.definitions[name];
    else this.definitions[name] = schema;
    this.#done.set(id, isInline ? schema : refer(name));
    return isInline ? schema : refer(name);
  }
}
