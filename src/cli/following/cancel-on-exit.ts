import type { Session } from '../../client/session.ts';
import { SECOND } from '../../core/base/time.ts';
import { isFinished, type Summary } from '../../core/views/types.ts';
import { systemClock as clock } from '../../support/clock.ts';
import { note } from '../output.ts';

/** GitHub kills a step 10 seconds after its first signal: https://github.com/ringerc/github-actions-signal-handling-demo */
const WAIT_MS = 7 * SECOND;
const PAUSE_MS = 100;

/**
 * From now on, the batch is canceled if this command ends before it does. The batch may still be on its way to the
 * ledger.
 */
export function cancelOnExit(session: Session, starting: Promise<Summary>): void {
  let canceling: Promise<Summary> | undefined;
  const giveUp = (): Promise<Summary> => (canceling ??= starting.then((first) => cancel(session, first)));
  session.giveUp = giveUp;
  session.onClose(async () => {
    const first = await starting.catch(() => undefined);
    // Once the batch has been seen to end, any reopening is someone else's retry.
    if (first && !isFinished(first.state) && session.giveUp) await giveUp();
  });
}

async function cancel(session: Session, { id }: Summary): Promise<Summary> {
  const backend = await session.backend();
  const until = clock.now() + WAIT_MS;
  let summary = await backend.herd.cancel(id);
  note([`Canceling ${id}.`]);
  while (!isFinished(summary.state) && clock.now() < until) {
    await backend.keepDriven(summary);
    await clock.sleep(backend.leastPauseMs ?? PAUSE_MS);
    summary = await backend.herd.get(id);
  }
  if (isFinished(summary.state)) return summary;
  const driver = await backend.waitingOnDriver?.(summary);
  note([
    driver ? `Waiting on: ${driver}` : `Azure has yet to confirm every cancel. To wait for that: amlherd cancel ${id}`,
  ]);
  return summary;
}
