import { userInfo } from 'node:os';
import { dirname } from 'node:path';
import type { Batch } from '../core/batch/batch.ts';
import { readProvenance } from '../settings/provenance.ts';
import { warningsOf } from '../spec/batch/warnings.ts';
import { type ReadOptions, readBatch } from '../spec/read-batch.ts';
import type { Session } from './session.ts';

/** A batch or job file, or what one would hold, with the project's settings filled in and its provenance added. */
export async function readBatchFile(session: Session, file: string | object, options: ReadOptions): Promise<Batch> {
  const { onWarning = session.voice.warn } = options;
  const { values, unused, namesByBranch } = await session.project();
  for (const { key, source, why, isEmpty } of unused) if (!isEmpty) onWarning(`${source}: ${key} is unused. ${why}`);
  const [batch, provenance] = await Promise.all([
    readBatch(file, { ...options, onWarning, defaults: values, local: session.flags.local }),
    readProvenance(
      typeof file === 'string' ? dirname(file) : '.',
      values,
      namesByBranch ? branchlessExperiment() : undefined,
    ),
  ]);
  for (const line of warningsOf(batch)) onWarning(line);
  return provenance ? { ...batch, provenance: { ...provenance, ...batch.provenance } } : batch;
}

/** InnerEye's name for an experiment where there is no branch. */
function branchlessExperiment(): string {
  const month = new Date().toISOString().slice(0, 7).replace('-', '');
  try {
    return `${userInfo().username}_local_branch_${month}`;
  } catch {
    // A container's user may have no name.
    return `local_branch_${month}`;
  }
}
