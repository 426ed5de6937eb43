// Finds the fields of a job that name files, folders or assets.

import { isTree, type Tree } from '../base/json.ts';

/** A field of a job that may name a file, a folder or an asset. */
export interface FileField {
  kind: 'code' | 'data' | 'build' | 'environment' | 'conda' | 'component';
  holder: Tree;
  key: string;
  /** The keys that lead from the job to the field. */
  path: string[];
}

/** The jobs of a batch as it was written, its `then` job among them, each with its path. */
export function writtenJobs({ jobs, then }: Tree): [path: string[], job: unknown][] {
  const listed = (Array.isArray(jobs) ? jobs : []).map((job, at): [string[], unknown] => [['jobs', String(at)], job]);
  return [...listed, [['then'], then]];
}

/**
 * Every file field of a job, outermost first. If the caller replaces a field's value, the walk goes on into the new
 * one.
 */
export function* fileFieldsOf(node: unknown, path: string[] = []): Generator<FileField> {
  if (!isTree(node)) return;
  function* field(kind: FileField['kind'], ...keys: string[]): Generator<FileField> {
    const holder = keys.slice(0, -1).reduce((tree: unknown, key) => (isTree(tree) ? tree[key] : undefined), node);
    const key = keys.at(-1) ?? '';
    if (isTree(holder) && holder[key] !== undefined) yield { kind, holder, key, path: [...path, ...keys] };
  }
  yield* field('code', 'code');
  yield* field('environment', 'environment');
  yield* field('conda', 'environment', 'conda_file');
  yield* field('build', 'environment', 'build', 'path');
  function* data(input: unknown, ...keys: string[]): Generator<FileField> {
    yield* field('data', ...keys, 'path');
    for (const value of keysOf(Object(input).uploads)) yield* field('data', ...keys, 'uploads', value, 'path');
  }
  for (const name of keysOf(node.inputs)) yield* data(Object(node.inputs)[name], 'inputs', name);
  for (const key of ['training_data', 'validation_data', 'test_data']) yield* data(node[key], key);
  for (const key of ['component', 'trial']) yield* field('component', key);
  for (const key of ['component', 'trial', 'task']) yield* fileFieldsOf(node[key], [...path, key]);
  if (!isTree(node.jobs)) return;
  for (const [name, step] of Object.entries(node.jobs)) yield* fileFieldsOf(step, [...path, 'jobs', name]);
}

const keysOf = (value: unknown): string[] => (isTree(value) ? Object.keys(value) : []);

/** Whether a reference is a path on this machine: no address, asset, resource id or binding. */
export const isLocal = (reference: string): boolean =>
  !/^((?!file:)[a-z][a-z0-9+.-]+:|\/subscriptions\/|\$\{\{)/i.test(reference);

/** The fields of these jobs that name something on this machine. */
export function localFileFields(jobs: unknown[]): (FileField & { local: string })[] {
  return jobs
    .flatMap((job, index) => [...fileFieldsOf(job, ['jobs', String(index)])])
    .flatMap((field) => {
      const local = field.holder[field.key];
      return typeof local === 'string' && isLocal(local) ? [{ ...field, local }] : [];
    });
}

/** The paths that a component adds to its folder of code. */
export const includesAt = ({ kind, holder }: FileField): string[] =>
  kind === 'code' ? [holder.additional_includes ?? []].flat().filter((each) => typeof each === 'string') : [];

/** Splits a path into the folder before its first `${{params.x}}`, and the rest. */
export function splitAtParams(path: string): [fixed: string, varying: string] {
  const at = path.search(/[/\\][^/\\]*\$\{\{\s*params\./);
  return at < 0 ? [path, ''] : [path.slice(0, at), path.slice(at).replaceAll('\\', '/')];
}
