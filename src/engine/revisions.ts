// A revision is a batch as it was sent. It never changes, and a corrected retry adds another.

import type { Batch } from '../core/batch/batch.ts';
import { isUnlisted, unreadRows, withFiles } from '../core/batch/layout.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { ResolvedSource } from '../ledger/records.ts';
import { withColumnNames } from '../spec/rows/column-names.ts';
import { noSuchBatch } from './lookup.ts';

export async function readSpec(ledger: Ledger, batch: string, revision: string): Promise<Batch> {
  const spec = await ledger.specs(batch).read(revision);
  if (!spec) throw noSuchBatch(batch);
  return asResolved(ledger, batch, spec);
}

/** The spec with the files and rows that the workspace listed for this batch, once it has. */
export async function asResolved(ledger: Ledger, batch: string, spec: Batch): Promise<Batch> {
  const resolved = isUnlisted(spec) && (await ledger.resolvedSources.read(batch));
  return resolved ? withResolved(spec, resolved) : spec;
}

export function withResolved(spec: Batch, { files, rows }: ResolvedSource): Batch {
  return withFiles(rows && unreadRows(spec) ? withColumnNames({ ...spec, rows }) : spec, files);
}
