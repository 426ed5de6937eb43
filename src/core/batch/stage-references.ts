// How a stage names the results of others. `${{stages.x.y}}` is settled as the parameter `stages.x.y`, so that it is
// placed and quoted as any other value is.

import { type Condition, parseCondition } from '../base/condition.ts';
import { textsIn } from '../base/objects.ts';
import { paramsIn } from '../job/params.ts';
import type { Stage, StageRows } from './batch.ts';

export interface Reference {
  /** As a parameter, such as `stages.search.best.metric`. */
  name: string;
  stage: string;
  /** What is asked of that stage, such as `best.metric`. */
  what: string;
}

export const isReference = (name: string): boolean => name.startsWith('stages.');

export function readReference(name: string): Reference {
  const [, stage = '', ...what] = name.split('.');
  return { name, stage, what: what.join('.') };
}

export const isStageRows = (rows: Stage['rows']): rows is StageRows => rows !== undefined && 'stage' in rows;

/** Each placeholder in a stage that names another stage, with the keys that lead to it. Cells of rows are only text. */
export function referencesIn({ rows, when: _, ...stage }: Stage): (Reference & { path: string[] })[] {
  return [...textsIn({ ...stage, rows: rows && 'file' in rows ? rows : undefined })].flatMap(({ text, path }) =>
    paramsIn(text)
      .filter(isReference)
      .map((name) => ({ ...readReference(name), path })),
  );
}

/** Gives the comparison, or a sentence that says how to mend it. */
export function parseWhen(when: string): Condition | string {
  const condition = parseCondition(when.replace(/\$\{\{\s*([^{}]*?)\s*\}\}/g, '$1'));
  if (typeof condition === 'string') return condition;
  if (!isReference(condition.name)) return 'Begin with a result, such as stages.NAME.best.metric.';
  if (/^stages\.|\s(and|or|&&|\|\|)\s/i.test(condition.value)) return 'Compare one result with one fixed value.';
  return { ...condition, value: condition.value.trim().replace(/^(["'])(.*)\1$/s, '$2') };
}

/** The stages that must succeed before this one starts, directly or not. It is among them if it lies on a circle. */
export function ancestorsOf(needsOf: (stage: string) => string[] | undefined, stage: string): string[] {
  const found = new Set(needsOf(stage));
  for (const each of found) for (const need of needsOf(each) ?? []) found.add(need);
  return [...found];
}
