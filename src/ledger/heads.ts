import { batchIdOf, isRunId } from '../core/batch/ids.ts';
import type { Head, StageState } from '../core/state/head.ts';
import { shareControl } from '../core/state/stages.ts';
import { Table } from './table.ts';

/**
 * Heads by id. The head of a stage's run lies within its batch's, and is read and changed here as if it were a record of
 * its own, so that no task needs to know which it has. A run that has given way to another no longer has one.
 */
export class Heads extends Table<Head> {
  override async read(id: string): Promise<Head | undefined> {
    const batch = await super.read(batchIdOf(id));
    return isRunId(id) ? stageWith(batch, id)?.run : batch;
  }

  override async update<R extends Head | undefined>(
    id: string,
    decide: (head: Head | undefined) => R | Promise<R>,
  ): Promise<R> {
    if (!isRunId(id)) return super.update(id, decide);
    let run: R | undefined;
    await super.update(batchIdOf(id), async (batch) => {
      const stage = stageWith(batch, id);
      run = await decide(stage?.run);
      if (!stage || !run) return undefined;
      stage.run = run;
      return batch;
    });
    return run as R;
  }
}

function stageWith(batch: Head | undefined, id: string): StageState | undefined {
  if (batch) shareControl(batch);
  return batch?.stages?.find(({ run }) => run?.id === id);
}
