// A revision is a batch as it was sent. It never changes, and a corrected retry adds another.

import { LRUCache } from 'lru-cache';
import type { Batch, Stage } from '../../core/batch/batch.ts';
import { batchIdOf, isRunId, isThenId } from '../../core/batch/ids.ts';
import { countItems, isSampled, isUnlisted, unreadRows, withFiles } from '../../core/batch/layout.ts';
import { stageBatch } from '../../core/batch/stages.ts';
import { thenBatch } from '../../core/batch/then.ts';
import { isAdaptive } from '../../core/results/propose.ts';
import type { Rows, StoredRows } from '../../core/space/space.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { ResolvedSource } from '../../ledger/records.ts';
import { withColumnNames } from '../../spec/rows/column-names.ts';
import { noSuchBatch } from '../heads/lookup.ts';
import { readAllRows, storeRows } from './stored-rows.ts';

/** Few specs hold a table, but there is room for two of the largest. Sizes are in characters. */
const KEPT = { max: 64, maxSize: 450_000_000 };

interface Memory {
  /** By batch and revision. A spec's layout is remembered for as long as the spec is. */
  specs: LRUCache<string, Batch>;
  /** By `tableKey`, so that tasks which start together share one copy of a table. */
  tables: Map<string, Promise<Rows>>;
  /** Whoever starts a batch often prepares it next, and still holds its table. */
  justStored?: { key: string; rows: Rows } | undefined;
}

const memories = new WeakMap<Ledger, Memory>();

function memoryOf(ledger: Ledger): Memory {
  const memory = memories.get(ledger) ?? {
    specs: new LRUCache({ ...KEPT, sizeCalculation: sizeOf }),
    tables: new Map(),
  };
  memories.set(ledger, memory);
  return memory;
}

const sizeOf = ({ rows, ...rest }: Batch): number =>
  JSON.stringify(rest).length + (rows && 'lines' in rows ? rows.lines.length : 0);

/** The rows go first, so that no spec ever lacks them. */
export async function writeSpec(ledger: Ledger, batch: string, revision: string, spec: Batch): Promise<void> {
  const rows = spec.rows && 'lines' in spec.rows ? spec.rows : undefined;
  const stored = rows && (await storeRows(ledger, batch, rows));
  const lean = await withStageRows(spec, (rows) => ('lines' in rows ? storeRows(ledger, batch, rows) : rows));
  await ledger.specs(batch).create(revision, stored ? { ...lean, rows: stored } : lean);
  if (rows && stored && 'records' in stored) memoryOf(ledger).justStored = { key: tableKey(batch, stored), rows };
}

async function withStageRows(
  spec: Batch,
  convert: (rows: StageRows) => StageRows | Promise<StageRows>,
): Promise<Batch> {
  const stages = { ...spec.stages };
  for (const [name, stage] of Object.entries(stages))
    if (stage.rows) stages[name] = { ...stage, rows: await convert(stage.rows) };
  return spec.stages ? { ...spec, stages } : spec;
}

type StageRows = NonNullable<Stage['rows']>;

/** What is run under an id: the batch as it was sent, or the part of it that is one of its stages. */
export async function partOf(ledger: Ledger, id: string, sent: Batch): Promise<Batch> {
  if (!isRunId(id)) return sent;
  if (isThenId(id)) return thenBatch(sent);
  const given = await ledger.launches(id).read(id);
  if (!given) throw noSuchBatch(batchIdOf(id));
  return stageBatch(sent, given);
}

/**
 * The spec as tasks need it, which they share and must not change. Its rows stay in the ledger unless its items cannot
 * be told without them all, or release 0.1.0 stored them in it.
 */
export async function readSpec(ledger: Ledger, batch: string, revision: string): Promise<Batch> {
  const [{ specs }, key] = [memoryOf(ledger), `${batch}/${revision}`];
  const known = specs.get(key);
  // Any process may have deleted the batch since.
  if (known && (await ledger.specs(batch).list()).includes(revision)) return known;
  specs.delete(key);

  const sent = await ledger.specs(batch).read(revision);
  if (!sent) throw noSuchBatch(batch);
  const resolved = await asResolved(ledger, batch, await partOf(ledger, batch, sent));
  const spec = needsAllRows(resolved) ? await withAllRows(ledger, batch, resolved) : resolved;
  if (!isUnlisted(spec)) specs.set(key, spec);
  return spec;
}

/** The spec with its table, for what checks or compares a whole batch. */
export const readWholeSpec = async (ledger: Ledger, batch: string, revision: string): Promise<Batch> =>
  withAllRows(ledger, batch, await readSpec(ledger, batch, revision));

/** A large sample needs them too, since each of its pages would read rows from all over the table. */
function needsAllRows(spec: Batch): boolean {
  const { rows, chunk, exclude = [] } = spec;
  if (!rows || !('records' in rows) || chunk) return false;
  const excludesRows = exclude.some((exclusion) => rows.columns.some((name) => Object.hasOwn(exclusion, name)));
  return (
    excludesRows ||
    Boolean(spec.search?.start) ||
    isAdaptive(spec) ||
    (isSampled(spec) && countItems(spec) > rows.records.length)
  );
}

export async function withAllRows(ledger: Ledger, batch: string, spec: Batch): Promise<Batch> {
  if (spec.stages) return withStageRows(spec, (rows) => ('records' in rows ? tableOf(ledger, batch, rows) : rows));
  return spec.rows && 'records' in spec.rows ? { ...spec, rows: await tableOf(ledger, batch, spec.rows) } : spec;
}

/** A retry may correct rows, so the revisions of a batch need not have one table. */
const tableKey = (batch: string, rows: StoredRows): string => JSON.stringify([batch, rows]);

async function tableOf(ledger: Ledger, batch: string, rows: StoredRows): Promise<Rows> {
  const memory = memoryOf(ledger);
  const { justStored, tables } = memory;
  memory.justStored = undefined;
  const key = tableKey(batch, rows);
  if (justStored?.key === key) return justStored.rows;
  const table = tables.get(key) ?? readAllRows(ledger, batch, rows).finally(() => tables.delete(key));
  tables.set(key, table);
  return table;
}

/** The spec with the files and rows that the workspace listed for this batch, once it has. */
export async function asResolved(ledger: Ledger, batch: string, spec: Batch): Promise<Batch> {
  const resolved = isUnlisted(spec) && (await ledger.resolvedSources.read(batch));
  return resolved ? withResolved(spec, resolved) : spec;
}

/** Stores what was listed, unless a rival came first. Gives whichever counts, with its table. */
export async function writeResolved(ledger: Ledger, batch: string, listed: ResolvedSource): Promise<ResolvedSource> {
  const { rows: table } = listed;
  const rows = table && 'lines' in table ? await storeRows(ledger, batch, table) : table;
  const stored = await ledger.resolvedSources.create(batch, { ...listed, rows });
  if (!stored.rows || 'lines' in stored.rows) return stored;
  return { ...stored, rows: stored.rows === rows ? table : await tableOf(ledger, batch, stored.rows) };
}

export function withResolved(spec: Batch, { files, rows }: ResolvedSource): Batch {
  return withFiles(rows && unreadRows(spec) ? withColumnNames({ ...spec, rows }) : spec, files);
}
