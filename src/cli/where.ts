// `--where`: conditions on an item's parameters and metrics.
import { InvalidArgumentError, Option } from 'commander';
import { own } from '../core/base/objects.ts';
import { Problem } from '../core/base/problem.ts';
import { ranWith } from '../core/state/item.ts';
import type { ItemView, Summary } from '../core/views/types.ts';
import { suggest } from '../spec/document/suggest.ts';
import type { Names, Row } from './show/results.ts';

const TESTS = {
  '=': (order: number) => order === 0,
  '!=': (order: number) => order !== 0,
  '<': (order: number) => order < 0,
  '<=': (order: number) => order <= 0,
  '>': (order: number) => order > 0,
  '>=': (order: number) => order >= 0,
};

export interface Condition {
  name: string;
  operator: keyof typeof TESTS;
  value: string;
}

const toNumber = (text: string): number => (text.trim() ? Number(text) : Number.NaN);

export function whereOption(): Option {
  const purpose = 'only items whose parameter or metric fits, as in lr=0.1 or "loss<0.3"; repeatable';
  return new Option('--where <condition>', purpose).argParser((text, earlier: Condition[] = []) => {
    const [, name, operator = '', value = ''] = /^\s*(.+?)\s*(!=|<=|>=|==?|<|>)\s*(.*)$/s.exec(text) ?? [];
    if (!name) throw new InvalidArgumentError('Write a name, one of = != < <= > >=, and a value.');
    if (/[<>]/.test(operator) && Number.isNaN(toNumber(value)))
      throw new InvalidArgumentError(`${operator} needs a number.`);
    return [...earlier, { name, operator: operator.replace('==', '=') as Condition['operator'], value }];
  });
}

/** Refuses a condition on an unknown name, which would match nothing and look like an answer. */
export function checkNames(conditions: Condition[], { metric }: Summary, { params, also }: Names): void {
  const known = [...(metric ? [metric.name] : []), ...also, ...params];
  const unknown = conditions.find(({ name }) => !known.includes(name));
  if (!unknown) return;
  throw new Problem('invalid', {
    code: 'unknown_name',
    place: '--where',
    message: `No parameter or metric is named ${JSON.stringify(unknown.name)}.`,
    remedy: suggest(unknown.name, known),
  });
}

/**
 * Whether an item meets a condition. Numbers are compared as numbers, so `lr=0.001` finds `1e-3`. An item that lacks
 * the value fits no condition.
 */
export function fits(
  item: Row & Partial<Pick<ItemView, 'attempts'>>,
  { name, operator, value }: Condition,
  { metric }: Summary,
): boolean {
  const actual =
    own(ranWith({ attempts: [], ...item }), name) ?? (name === metric?.name ? item.metric : own(item.also, name));
  if (actual === undefined || actual === null) return false;
  return TESTS[operator](actual === value ? 0 : toNumber(String(actual)) - toNumber(value));
}
