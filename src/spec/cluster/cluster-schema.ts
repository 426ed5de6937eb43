import { split } from 'shlex';
import { z } from 'zod';
import { isTree } from '../../core/base/json.ts';
import { FRAMEWORKS } from '../../core/job/cluster/frameworks/index.ts';
import * as f from '../document/fields.ts';
import { nearest } from '../document/suggest.ts';
import { count, environment } from '../job/job-parts.ts';

const FRAMEWORK_NAMES = Object.keys(FRAMEWORKS);

/** Follows the name of a key that is unused because it is empty. */
export const EMPTY = ': ""';

/** Whether an empty text can only mean that this field is left out: it is optional, and has no use for one. */
const isLeftOut = (field: z.core.$ZodType): boolean =>
  z.safeParse(field, undefined).success && !z.safeParse(field, '').success;

/**
 * ADS ignores keys that it does not know, and its own samples have some. They are listed under `unused`, to be reported,
 * as are optional fields that were left empty. A key that looks like a slip is refused.
 */
function section<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = [...Object.keys(shape), 'unused'];
  const setAside = (written: unknown): unknown => {
    const map = f.withoutBlanks(written);
    if (!isTree(map)) return map;
    const empty = Object.entries(shape).flatMap(([key, field]) => (map[key] === '' && isLeftOut(field) ? [key] : []));
    const unused = Object.keys(map).filter((key) => nearest(key, known) === undefined);
    for (const key of [...unused, ...empty]) delete map[key];
    unused.push(...empty.map((key) => key + EMPTY));
    return unused.length > 0 ? { ...map, unused } : map;
  };
  return z.preprocess(setAside, f.exactly({ ...shape, unused: f.listOf(f.text).optional() }));
}

/** ADS labels each section, and reads none of these keys. */
const labels = f.optional({ kind: f.text, type: f.text, apiVersion: f.text });

const word = f.text.refine((value) => !value.includes('\0'), 'free of NUL characters');

const variables = f.listOf(
  f.exactly({
    name: f.textLike(/^(?!__proto__$)[^\s=\0]+$/, 'the name of a variable, with no spaces and no ='),
    value: z.preprocess((value) => (value === null ? '' : value), word),
  }),
);

function wordsOf(line: string): string[] | undefined {
  try {
    return split(line.replace(/\$\{\{\s*([\w.-]+)\s*\}\}/g, (_, name) => `\${{${name}}}`));
  } catch {
    return undefined;
  }
}

const line = word.refine((value) => wordsOf(value) !== undefined, 'text in which every quote is closed');

/** A line with placeholders is split before they are filled in, so that no value can become two arguments. */
const args = z.union([line.transform((text) => (text.includes('${{') && wordsOf(text)) || text), z.array(word)]);

const asOptions = (map: Record<string, string>): string[] =>
  Object.entries(map).flatMap(([name, value]) => [name.replace(/^(?!-)/, '--'), ...(value ? [value] : [])]);

const kwargs = z.preprocess(
  (value) => (isTree(value) ? (f.textMap.transform(asOptions).safeParse(value).data ?? value) : value),
  args,
);

const config = section(f.optional({ env: variables, startOptions: f.listOf(line) }));

const role = (replicas: z.ZodType<number | string>) =>
  section({ replicas: replicas.default(1), ...f.optional({ name: f.filledText, image: f.filledText, config }) });

/** To ADS, `worker: {}` is no worker, and a `worker` with any key is a worker. */
const otherRole = z.preprocess(
  (value) => (isTree(value) && Object.keys(value).length === 0 ? undefined : value),
  role(count(0)).optional(),
);

/** A section whose absence deserves more words than "a map". */
const needed = (form: string, schema: z.ZodType): z.ZodType => z.custom<unknown>(isTree, form).pipe(schema);

const one = f.number.refine((replicas) => replicas === 1, '1: a cluster has one main, and any number of workers');
const main = needed('a map, since every cluster has a main; {} is enough', role(one));

const half = (locations: z.ZodRawShape): z.ZodType =>
  needed(
    'a map with an "id", since a certificate needs both "caCert" and "cert"',
    section({ id: f.filledText, ...f.optional(locations) }),
  );

const certificate = section({
  caCert: half({ downloadLocation: f.text }),
  cert: half({ certDownloadLocation: f.text, keyDownloadLocation: f.text }),
});

const gitName = f.textLike(/^[^\s-]\S*$/, 'a name with no spaces that does not start with -');

const distributed = section({
  infrastructure: section({ ...labels, spec: f.settings.optional() }).optional(),
  cluster: section({
    ...labels,
    kind: f.oneOf(...FRAMEWORK_NAMES),
    spec: section({
      main,
      ...f.optional({ name: f.filledText, image: f.filledText, workDir: f.text, ephemeral: f.flag }),
      ...f.optional({ config, certificate, worker: otherRole, ps: otherRole }),
    }),
  }),
  runtime: section({
    ...labels,
    type: f.oneOf('git', 'remote').optional(),
    spec: section({
      entryPoint: f.filledText,
      ...f.optional({ args, kwargs, env: variables, codeDir: f.text, pythonPath: f.text }),
      ...f.optional({ uri: f.filledText, branch: gitName, commit: gitName, gitSecretId: f.text }),
    }),
  }),
});

const older = section({
  Infrastructure: section({
    ...labels,
    spec: z
      .object({ cluster: section({ numWorkers: count(0), ephemeral: f.flag.optional() }) }, 'a map')
      .catchall(f.json),
  }),
  Framework: section({
    ...labels,
    kind: f.text.refine((kind) => FRAMEWORK_NAMES.includes(kind.toLowerCase()), `one of ${FRAMEWORK_NAMES.join(', ')}`),
    spec: section(
      f.optional({
        image: f.filledText,
        workDir: f.text,
        schedulerConfig: section(f.optional({ nannyPortRange: f.text, workerPortRange: f.text })),
        workerConfig: section({ timeout: f.text.optional() }),
      }),
    ).optional(),
  }),
  Runtime: section({
    ...labels,
    spec: section({ entrypoint: f.filledText, ...f.optional({ args, kwargs, environmentVariables: variables }) }),
  }),
});

const isOlder = (spec: unknown): boolean =>
  isTree(spec) && ['Framework', 'Runtime', 'Infrastructure'].some((key) => key in spec) && !('cluster' in spec);

/** What a cluster has beside the keys of any job. Only the form that was meant gets to see the `spec`. */
export const clusterShape = {
  spec: z.union([z.preprocess((spec) => (isOlder(spec) ? undefined : spec), distributed), older]),
  ...f.optional({ kind: f.oneOf('distributed'), apiVersion: f.text, code: f.filledText, environment }),
};

/** A cluster file has no `type`: its `kind` or its `spec` tells it from an Azure ML job. */
export const withClusterType = (job: unknown): unknown =>
  isTree(job) && ('kind' in job || 'spec' in job) ? { type: 'cluster', ...job } : job;
