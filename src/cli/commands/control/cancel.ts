import { type Command, Option } from 'commander';
import type { Herd } from '../../../batches/herd.ts';
import type { Session } from '../../../client/session.ts';
import { MINUTE } from '../../../core/base/time.ts';
import type { ItemName } from '../../../core/batch/ids.ts';
import { isFinished } from '../../../core/views/types.ts';
import { skipUnreadable } from '../../../ledger/unreadable.ts';
import { EXIT } from '../../exit.ts';
import { conclude, follow } from '../../following/follow.ts';
import { batchArgument, type FollowOptions, itemsOption, timeoutOption } from '../../options.ts';
import { note, print, printJson } from '../../output.ts';
import { countsLine } from '../../show/batch.ts';
import { plural } from '../../show/text.ts';

export function define(command: Command, session: Session): void {
  command
    .addArgument(batchArgument())
    .addOption(itemsOption('cancel only these items'))
    .addOption(
      new Option('--by-tags', 'with no ledger: find the jobs of this whole id by their tags').conflicts('items'),
    )
    .addOption(timeoutOption().default(2 * MINUTE, '2m'))
    .action(async (batch: string, options: FollowOptions & { items?: ItemName[]; byTags?: boolean }) => {
      if (options.byTags) return (await import('../../cancel-by-tags.ts')).cancelWithoutLedger(session, batch, options);
      const { items, json } = options;
      const { herd } = await session.backend();
      const ordered = await herd.cancel(batch, { items });
      const { id } = ordered;
      const what = items ? `${plural(items.length, 'item')} of ${id}` : id;
      note([isFinished(ordered.state) ? `${id} has already finished.` : `Canceling ${what}.`]);

      const unconfirmed = items && [...items];
      const isConfirmed = async (): Promise<boolean> => unconfirmed !== undefined && haveEnded(herd, id, unconfirmed);
      const summary = await follow(session, ordered, options, isConfirmed);
      if (!isFinished(summary.state) && (await isConfirmed())) {
        return json ? printJson(summary) : print([`${id} goes on: ${countsLine(summary)}`]);
      }
      if (!isFinished(summary.state)) process.exitCode = EXIT.unfinished;
      await conclude(session, summary, options);
    });
}

/**
 * Whether all the items have ended. It takes the items that have ended off the list, so that none is asked about again.
 */
async function haveEnded(herd: Herd, id: string, items: ItemName[]): Promise<boolean> {
  for (let item = items.at(-1); item !== undefined; item = items.at(-1)) {
    // The end of an item on a damaged page cannot be confirmed, but its cancel still needs a driver.
    const { state = 'active' } = (await herd.item(id, item).catch(skipUnreadable)) ?? {};
    if (state === 'waiting' || state === 'active') return false;
    items.pop();
  }
  return true;
}
