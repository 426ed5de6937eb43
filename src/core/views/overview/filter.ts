// Which rows of a leaderboard are wanted: those that fit conditions, as in `results --where`, or that hold a word.
import { holds, parseCondition } from '../../base/condition.ts';
import { own } from '../../base/objects.ts';
import { Problem } from '../../base/problem.ts';
import type { Head } from '../../state/head.ts';
import { type Item, ranWith } from '../../state/item.ts';
import { computeOf } from '../../state/target.ts';
import { failureOf } from '../item.ts';
import { alsoOf, type Entry } from './entries.ts';

type Value = string | number | undefined;
type Test = (entry: Entry) => boolean;

export interface Names extends Pick<Head, 'steering' | 'jobLabels'> {
  params: string[];
}

/** What a condition can ask of any item. A parameter or a metric of the same name comes first. */
const factsOf = ({ jobLabels }: Names): Record<string, (item: Item) => Value> => ({
  item: ({ number }) => number,
  state: ({ state }) => state,
  cause: (item) => failureOf(item)?.cause,
  attempts: ({ attempts }) => attempts.length,
  job: ({ template }) => jobLabels?.[template],
  compute: ({ attempts }) => computeOf(attempts.at(-1)?.target ?? ''),
  pack: ({ attempts }) => attempts.findLast(({ packed }) => packed)?.job,
  reused: ({ attempts }) => (attempts.at(-1)?.reusedFrom ? 'yes' : 'no'),
});

/**
 * A term is a condition such as `loss<0.3`, an item's number, or a word to seek in the values. A configuration fits if
 * its mean does, or any of its folds. An unknown name is refused, since it would match nothing and look like an answer.
 */
export function testOf(term: string, names: Names): Test {
  const ofAny =
    (test: (item: Item) => boolean): Test =>
    ({ items }) =>
      items.some(test);
  if (/^\d+$/.test(term)) return ofAny(({ number }) => number === Number(term));
  if (!/[=<>]/.test(term)) {
    const word = term.toLowerCase();
    const textsOf = (item: Item): string[] => [...Object.values(ranWith(item)), names.jobLabels?.[item.template] ?? ''];
    return ofAny((item) => textsOf(item).some((text) => text.toLowerCase().includes(word)));
  }

  const condition = parseCondition(term);
  if (typeof condition === 'string') throw refusal(`${JSON.stringify(term)} is no condition.`, condition);
  const { name } = condition;
  const metric = names.steering?.metric;
  const also = metric?.also?.map((each) => each.name) ?? [];
  if (names.params.includes(name)) return ofAny((item) => holds(condition, own(ranWith(item), name)));
  if (name === metric?.name) return ({ value }) => holds(condition, value);
  if (also.includes(name)) return (entry) => holds(condition, alsoOf(entry, name));
  const facts = factsOf(names);
  const fact = own(facts, name);
  if (fact) return ofAny((item) => holds(condition, fact(item)));
  const known = [...(metric ? [metric.name] : []), ...also, ...names.params.slice(0, 40), ...Object.keys(facts)];
  throw refusal(`No parameter or metric is named ${JSON.stringify(name)}.`, `Use one of: ${known.join(', ')}.`);
}

const refusal = (message: string, remedy: string): Problem =>
  new Problem('invalid', { code: 'bad_condition', place: 'where', message, remedy });
