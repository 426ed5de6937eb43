import type { Batch } from '../core/batch.ts';
import { unusedClusterSettings } from './cluster-unused.ts';
import { PIPELINE_SETTINGS } from './job-schema.ts';
import { quote } from './places.ts';
import { suggest } from './suggest.ts';

/** What a valid batch says that may have no effect, a line for each. */
export const warningsOf = (batch: Batch): string[] => [...unusedClusterSettings(batch), ...unknownSettings(batch)];

function unknownSettings({ jobs }: Batch): string[] {
  const known = Object.keys(PIPELINE_SETTINGS);
  const written = new Set(jobs.flatMap((job) => (job.type === 'pipeline' ? Object.keys(job.settings ?? {}) : [])));
  return [...written]
    .filter((key) => !known.includes(key))
    .map(
      (key) => `The pipeline setting ${quote(key)} is not known, and goes to Azure as it is. ${suggest(key, known)}`,
    );
}
