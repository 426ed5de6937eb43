// With nothing deployed no timer sends a notice again, so the command that follows a batch does.
import { SECOND } from '../../core/base/time.ts';
import { tendNotices } from '../../engine/notices.ts';
import type { Services } from '../../engine/services.ts';

const PAUSE_MS = 20 * SECOND;
/** Enough for a new notice's first tries. */
const MAX_WAIT_MS = 12 * SECOND;

export async function keepSending(services: Services, stopped: AbortSignal): Promise<void> {
  while (!stopped.aborted) {
    await tendNotices(services).catch(() => {});
    await services.clock.sleep(PAUSE_MS, stopped);
  }
}

/** Lets what is being sent arrive before the command exits. Gives a warning for each notice of these batches that has not. */
export async function finishSending({ ledger, clock, channels }: Services, batches: string[]): Promise<string[]> {
  const waited = new AbortController();
  await Promise.race([Promise.allSettled(channels?.underWay.values() ?? []), clock.sleep(MAX_WAIT_MS, waited.signal)]);
  waited.abort();
  const notices = await Promise.all((await ledger.notices.list()).map((name) => ledger.notices.read(name)));
  return notices.flatMap((notice) =>
    notice && notice.sentAt === undefined && batches.includes(notice.batch)
      ? `The channel ${notice.channel} has not been told of ${notice.batch}.${notice.refusal ? ` ${notice.refusal}` : ''} The next command that runs a batch tries again.`
      : [],
  );
}
