import { Problem } from '../base/problem.ts';
import type { Summary } from './types.ts';

/** A batch's summary with the figures of one stage in place of its own. */
export type Part = Summary & { stage?: string };

/** What has items and a ranking of its own: each stage, or only the named one, or else the batch itself. */
export function partsIn(summary: Summary, only?: string): Part[] {
  const { id, stages } = summary;
  const chosen = stages?.filter(({ name }) => name === (only ?? name));
  if (only !== undefined && !chosen?.length) {
    const remedy = stages ? `Its stages are ${stages.map(({ name }) => name).join(', ')}.` : 'It has no stages.';
    throw new Problem('not_found', { code: 'no_such_stage', message: `${id} has no stage ${only}.`, remedy });
  }
  return (
    chosen?.map(({ name, counts, attempts, best, leaders, metric, unranked, reused }) => ({
      ...summary,
      ...{ stage: name, counts, attempts, best, leaders, metric, unranked, reused },
    })) ?? [summary]
  );
}
