import type { Batch } from './batch.ts';

/** A label is the same for all of a job's items, so `serve-${{params.model}}` is `serve`. */
const fixedPart = (text = ''): string =>
  text.replace(/([\s_.,:=/-]{0,3}\$\{\{[^{}]*\}\}[\s_.,:=/-]{0,3})+/g, ' ').trim();

/**
 * What tells a batch's jobs apart: for each, its display name, name or file, whichever is the first that no other job
 * has. Failing those, its position. A batch with one job needs none.
 */
export function jobLabelsOf({ jobs, provenance }: Batch): string[] | undefined {
  if (jobs.length < 2) return undefined;
  const position = (index: number): string => `jobs[${index}]`;
  const choices = jobs.map(({ display_name, name }, index) => [
    ...new Set([fixedPart(display_name), fixedPart(name), provenance?.job_files?.[index] ?? '', position(index)]),
  ]);
  const uses = new Map<string, number>();
  for (const label of choices.flat()) uses.set(label, (uses.get(label) ?? 0) + 1);
  return choices.map((labels, index) => labels.find((label) => label && uses.get(label) === 1) ?? position(index));
}
