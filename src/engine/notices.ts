/**
 * Telling people. An announcement becomes a notice for each channel that wants it. A notice is a record of its own, so
 * that no batch waits for a webhook.
 *
 *   due ──claimed──▶ being sent ──accepted──▶ sent, and kept for an hour so that a repeated announcement adds nothing
 *    ▲                   │
 *    └──refused, or its sender died──┘        dropped after a week
 */
import { DAY, HOUR, MINUTE, SECOND } from '../core/base/time.ts';
import { DEFAULT_OCCASIONS, type Occasion } from '../core/batch/notify.ts';
import type { Head } from '../core/state/head.ts';
import type { Notice } from '../ledger/records.ts';
import { digest } from '../support/digest.ts';
import type { Channels, CloudEvent, Services } from './services.ts';

/** Most refusals pass within seconds, and a command that is about to exit cannot wait for longer. */
const QUICK_PAUSES_MS = [SECOND, 2 * SECOND];
const QUICK_FOR_MS = 5 * SECOND;
const CLAIM_MS = 30 * SECOND;
const KEEP_SENT_MS = HOUR;
const GIVE_UP_AFTER_MS = 7 * DAY;

/** Stores the notices, and begins to send them. Whoever has nothing better to do may wait for `sending`. */
export async function tell(
  services: Services,
  head: Head,
  occasion: Occasion,
  event: CloudEvent,
): Promise<{ sending: Promise<unknown> }> {
  const { ledger, clock, channels } = services;
  const wishes = head.policy.notify ?? (channels?.fallback ? [{ to: channels.fallback, when: DEFAULT_OCCASIONS }] : []);
  const names: string[] = [];
  for (const channel of new Set(wishes.filter(({ when }) => when.includes(occasion)).map(({ to }) => to))) {
    const name = digest(event.id, channel);
    await ledger.notices.create(name, { channel, batch: head.id, event, at: clock.now(), dueAt: 0, failures: 0 });
    names.push(name);
  }
  return { sending: Promise.allSettled(names.map((name) => tendNotice(services, name))) };
}

/** Sends the notice if it is due, and removes it if it is done with. */
export function tendNotice(services: Services, name: string): Promise<void> {
  const { channels } = services;
  if (!channels) return Promise.resolve();
  const work =
    channels.underWay.get(name) ?? tend(services, channels, name).finally(() => channels.underWay.delete(name));
  channels.underWay.set(name, work);
  return work;
}

async function tend(services: Services, channels: Channels, name: string): Promise<void> {
  const { ledger, clock, log } = services;
  const now = clock.now();
  const found = await ledger.notices.read(name);
  if (!found || (found.sentAt === undefined ? now - found.at > GIVE_UP_AFTER_MS : now - found.sentAt > KEEP_SENT_MS)) {
    if (found && found.sentAt === undefined)
      log?.({ event: 'notice.dropped', batch: found.batch, channel: found.channel });
    return ledger.notices.deleteIf(name, (latest) => !latest || latest.at === found?.at);
  }
  // Others who share the ledger may have channels that this process lacks.
  if (!channels.names.includes(found.channel)) return;
  const notice = await ledger.notices.update(name, (latest) =>
    latest && latest.sentAt === undefined && latest.dueAt <= now ? { ...latest, dueAt: now + CLAIM_MS } : undefined,
  );
  if (!notice) return;

  const refusal = await send(services, channels, notice);
  if (refusal) log?.({ event: 'notice.failed', batch: notice.batch, channel: notice.channel, message: refusal });
  const outcome = refusal
    ? { refusal, failures: notice.failures + 1, dueAt: now + Math.min(HOUR, (2 ** notice.failures - 1) * MINUTE) }
    : { sentAt: clock.now() };
  await ledger.notices.update(name, (latest) => latest && { ...latest, ...outcome });
}

async function send({ clock }: Services, channels: Channels, notice: Notice): Promise<string | undefined> {
  const began = clock.now();
  const post = (): Promise<string | undefined> => channels.post(notice.channel, notice.event as CloudEvent);
  let refusal = await post();
  for (const pauseMs of notice.failures === 0 ? QUICK_PAUSES_MS : []) {
    if (!refusal || clock.now() - began > QUICK_FOR_MS) break;
    await clock.sleep(pauseMs);
    refusal = await post();
  }
  return refusal;
}
