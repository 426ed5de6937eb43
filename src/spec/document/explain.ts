// Turns a schema's issues into one mistake, with its place and its remedy.

import type { z } from 'zod';
import { isTree } from '../../core/base/json.ts';
import { type Mistake, type Path, problemAt, quote } from './places.ts';
import { asText } from './scalars.ts';
import { suggest } from './suggest.ts';

type Issue = z.core.$ZodIssue;

/** What the schema makes of a value that stands at `path` in `root`. Its mistake is thrown, with its place. */
export function parseAt<T>(root: unknown, path: Path, schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const mistake = explain(error.issues, value);
  throw problemAt(root, { ...mistake, path: [...path, ...mistake.path] });
}

/** The one mistake behind a schema's issues. `root` is what was checked. */
export function explain(issues: Issue[], root: unknown): Mistake {
  // A misspelt key also makes the right one missing.
  const causes = issues.slice(0, 100).flatMap(withinUnions);
  const issue = causes.find(({ code }) => code === 'unrecognized_keys') ?? causes[0];
  if (!issue) throw new Error('There is no issue to explain');
  const { path } = issue;

  if (issue.code === 'unrecognized_keys') {
    const [key = ''] = issue.keys;
    const message = `The key ${quote(key)} is not known here.`;
    return { path: [...path, key], code: 'unknown_key', message, remedy: suggest(key, issue.message.split(',')) };
  }

  const name = quote(String(path.findLast((key) => typeof key === 'string') ?? 'batch'));
  const value = asText(valueAt(root, path));
  const choices = choicesOf(issue);
  const form = choices ? `one of ${choices.join(', ')}` : issue.message;
  if (value === undefined || value === null) {
    const message = value === null ? `${name} has no value.` : `${name} is missing.`;
    return { path, code: 'missing_value', message, remedy: `Give it ${form}.` };
  }
  const remedy = choices && typeof value === 'string' ? suggest(value, choices) : `It must be ${form}.`;
  return { path, code: 'invalid_value', message: `${name} cannot be ${describe(value)}.`, remedy };
}

/** The issues of the union's branch that was meant, going by the value's kind. */
export function withinUnions(issue: Issue): Issue[] {
  if (issue.code !== 'invalid_union' || issue.errors.length === 0) return [issue];
  const branches = issue.errors.map((branch) => branch.flatMap(withinUnions));
  const isOtherKind = ({ code, path }: Issue): boolean => code === 'invalid_type' && path.length === 0;
  const meant = branches.find((branch) => !branch.some(isOtherKind) && !branch.some(isUnworded)) ?? branches[0] ?? [];
  return meant.map((each) => ({ ...each, path: [...issue.path, ...each.path] }));
}

const isUnworded = ({ message }: Issue): boolean => message.startsWith('Invalid input');

function choicesOf(issue: Issue): string[] | undefined {
  if (issue.code === 'invalid_value') return issue.values.map(String);
  return issue.code === 'invalid_union' ? issue.message.split(',') : undefined;
}

/** The value at a path. A single value may stand for a list of one, so an index that leads nowhere is passed over. */
function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((node: unknown, key) => {
    if (typeof key === 'number' && !Array.isArray(node)) return node;
    return typeof node === 'object' && node !== null && Object.hasOwn(node, key) ? Reflect.get(node, key) : undefined;
  }, root);
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return value.length === 0 ? 'empty' : 'this list';
  if (isTree(value)) return Object.keys(value).length === 0 ? 'empty' : 'this map';
  return quote(String(value));
}
