import type { Command } from 'commander';
import type { Session } from '../../../client/session.ts';
import type { ItemName } from '../../../core/batch/ids.ts';
import { isFinished } from '../../../core/views/types.ts';
import { itemName, optionalBatchArgument } from '../../options.ts';
import { print, printJson, widthOf } from '../../output.ts';
import { timelineLines } from '../../show/item.ts';
import { reportLines } from '../../show/report.ts';

const UNDRIVEN = 'A process to drive it. These counts stand still until it is watched or resumed.';

export function define(command: Command, session: Session): void {
  command
    .addArgument(optionalBatchArgument())
    .argument('[item]', "an item's number, STAGE/N, or `then`, to show its attempts as a timeline", itemName)
    .action(async (batch: string, number: ItemName | undefined, { json }: { json?: boolean }) => {
      // The settings are read only for an item's links to Studio, whose address depends on the cloud.
      if (number !== undefined) await session.project();
      const backend = await session.backend();
      const [now, width] = [Date.now(), widthOf(process.stdout)];
      if (number !== undefined) {
        const item = await backend.herd.item(batch, number);
        return json ? printJson(item) : print(timelineLines(item, now, width));
      }
      const summary = await backend.herd.get(batch);
      if (json) return printJson(summary);
      const failures = await backend.herd.failures(summary.id);
      const isUndriven = !isFinished(summary.state) && !(await backend.isDriven(summary));
      const waitingOn = (await backend.waitingOnDriver?.(summary)) ?? (isUndriven ? UNDRIVEN : summary.waitingOn);
      return print(reportLines({ ...summary, waitingOn }, failures, { now, width, withRetries: true }));
    });
}
