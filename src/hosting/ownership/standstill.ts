import type { Head } from '../../core/state/head.ts';
import { pagesBehind } from '../../core/state/orders.ts';
import { openRuns } from '../../core/state/stages.ts';
import { isLocalWorkspace } from '../embedded/folders.ts';
import { nameOf } from './leases.ts';
import type { Lessee } from './ownership.ts';

/** What a batch waits on, if that is the other process which drives it and not Azure. */
export function waitingOnLessee(head: Head, { lease, isThisProcess, isSilent }: Lessee): string | undefined {
  const isCancelUnread = head.halt && [head, ...openRuns(head)].some((each) => pagesBehind(each).length > 0);
  if (head.end || isThisProcess || !(isSilent || isCancelUnread)) return undefined;
  const who = `Its driver, ${nameOf(lease)}`;
  if (!isSilent) return `${who}, to act on the cancel.`;
  const pid = lease?.pid ?? 'PID';
  const remedy = isLocalWorkspace(head.workspace)
    ? `No other can take over its local workspace. Continue it (fg, or kill -CONT ${pid}), or end it (kill -KILL ${pid}).`
    : 'To take over, watch, resume or cancel the batch.';
  return `${who}, which has gone silent and may be suspended. ${remedy}`;
}
