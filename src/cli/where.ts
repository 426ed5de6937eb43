// `--where`: conditions on an item's parameters and metrics.
import { InvalidArgumentError, Option } from 'commander';
import { type Condition, holds, parseCondition } from '../core/base/condition.ts';
import { own } from '../core/base/objects.ts';
import { Problem } from '../core/base/problem.ts';
import { ranWith } from '../core/state/item.ts';
import type { ItemView, Summary } from '../core/views/types.ts';
import { suggest } from '../spec/document/suggest.ts';
import type { Row } from './show/results.ts';

export function whereOption(): Option {
  const purpose = 'only items whose parameter or metric fits, as in lr=0.1 or "loss<0.3"; repeatable';
  return new Option('--where <condition>', purpose).argParser((text, earlier: Condition[] = []) => {
    const condition = parseCondition(text);
    if (typeof condition === 'string') throw new InvalidArgumentError(condition);
    return [...earlier, condition];
  });
}

/** Refuses a condition on an unknown name, which would match nothing and look like an answer. */
export function checkNames(conditions: Condition[], known: string[]): void {
  const unknown = conditions.find(({ name }) => !known.includes(name));
  if (!unknown) return;
  throw new Problem('invalid', {
    code: 'unknown_name',
    place: '--where',
    message: `No parameter or metric is named ${JSON.stringify(unknown.name)}.`,
    remedy: suggest(unknown.name, [...new Set(known)]),
  });
}

export function fits(
  item: Row & Partial<Pick<ItemView, 'attempts'>>,
  condition: Condition,
  { metric }: Summary,
): boolean {
  const { name } = condition;
  const measured = name === metric?.name ? item.metric : own(item.also, name);
  return holds(condition, own(ranWith({ attempts: [], ...item }), name) ?? measured);
}
