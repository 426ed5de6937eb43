/**
 * Telling people. An announcement becomes a notice for each channel that wants it. A notice is a record of its own, so
 * that no batch waits for a webhook.
 *
 *   due ──claimed──▶ being sent ──accepted──▶ sent, and kept for an hour so that a repeated announcement adds nothing
 *    ▲                   │
 *    └──refused, or its sender died──┘        dropped after a week
 */
import pLimit from 'p-limit';
import { Problem } from '../core/base/problem.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../core/base/time.ts';
import { studioLink } from '../core/base/workspace-id.ts';
import type { Batch } from '../core/batch/batch.ts';
import { channelKey, DEFAULT_OCCASIONS, type Occasion } from '../core/batch/notify.ts';
import type { Head } from '../core/state/head.ts';
import { FAILURES_TOLD } from '../core/views/message.ts';
import type { Notice } from '../ledger/records.ts';
import { digest } from '../support/digest.ts';
import { groupFailures } from './pages/failures.ts';
import type { Channels, CloudEvent, Services } from './services.ts';

/** A notice is first tried in quick succession, since a command that is about to exit cannot wait for longer. */
const FIRST = { pausesMs: [SECOND, 2 * SECOND], timeoutMs: 5 * SECOND, repeatsForMs: 8 * SECOND };
const LATER_TIMEOUT_MS = 15 * SECOND;
/** A sweep begins no sending after this long, so that dead webhooks do not put off the next sweep. */
const SWEEP_MS = 20 * SECOND;
const CLAIM_MS = 30 * SECOND;
const KEEP_SENT_MS = HOUR;
const GIVE_UP_AFTER_MS = 7 * DAY;

/** Refuses a batch that would tell nobody because of a misspelt channel. */
export function checkChannels({ channels }: Pick<Services, 'channels'>, { notify = [] }: Pick<Batch, 'notify'>): void {
  const unknown = channels && notify.find(({ to }) => !channels.names.includes(channelKey(to)));
  if (!unknown) return;
  const variable = `AMLHERD_NOTIFY_${channelKey(unknown.to).toUpperCase()}`;
  const others = channels.names.length > 0 ? `, or name one of ${channels.names.join(', ')}` : '';
  throw new Problem('invalid', {
    code: 'unknown_channel',
    place: 'notify',
    message: `There is no channel "${unknown.to}".`,
    remedy: `Set ${variable} to its webhook's address where amlherd runs${others}.`,
  });
}

export function channelsFor({ channels }: Services, { notify }: Pick<Batch, 'notify'>, occasion: Occasion): string[] {
  const wishes = notify ?? (channels?.fallback ? [{ to: channels.fallback, when: DEFAULT_OCCASIONS }] : []);
  return [...new Set(wishes.filter(({ when }) => when.includes(occasion)).map(({ to }) => channelKey(to)))];
}

/** Tells of a batch's ending or stall, with why its items failed and where to see more. */
export async function tell(services: Services, head: Head, occasion: Occasion, event: CloudEvent): Promise<Left> {
  const channels = channelsFor(services, head.policy, occasion);
  if (channels.length === 0) return { sending: Promise.resolve() };
  // A batch that is under way would wait for its pages to be read. One with a damaged page must still be told of.
  const failures = head.end && (await groupFailures(services.ledger, head).catch(() => undefined));
  const data = { ...(event.data as object), failures: failures?.slice(0, FAILURES_TOLD), link: linkTo(services, head) };
  return leaveNotices(services, channels, { ...event, data });
}

function linkTo({ channels, studio }: Services, { id, workspace }: Head): string | undefined {
  if (channels?.home) return `${channels.home}/api/dashboard#batch=${id}`;
  return studio && studioLink(studio, workspace);
}

/** Whoever has nothing better to do may wait for `sending`, which never rejects. */
interface Left {
  sending: Promise<unknown>;
}

/** Stores the notices, and begins to send them. */
export async function leaveNotices(services: Services, channels: string[], event: CloudEvent): Promise<Left> {
  const { ledger, clock } = services;
  const names: string[] = [];
  for (const channel of channels) {
    const name = digest(event.id, channel);
    const batch = event.subject ?? '';
    await ledger.notices.create(name, { channel, batch, event, at: clock.now(), dueAt: 0, failures: 0 });
    names.push(name);
  }
  return { sending: Promise.allSettled(names.map((name) => tendNotice(services, name))) };
}

export async function tendNotices(services: Services): Promise<void> {
  const { ledger, clock } = services;
  const until = clock.now() + SWEEP_MS;
  await pLimit(32).map(await ledger.notices.list(), (name) =>
    clock.now() < until ? tendNotice(services, name) : undefined,
  );
}

/** Sends the notice if it is due, and removes it if it is done with. */
function tendNotice(services: Services, name: string): Promise<void> {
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
  const post = (ms: number): Promise<string | undefined> =>
    channels.post(notice.channel, notice.event as CloudEvent, ms);
  if (notice.failures > 0) return post(LATER_TIMEOUT_MS);
  const began = clock.now();
  let refusal = await post(FIRST.timeoutMs);
  for (const pauseMs of FIRST.pausesMs) {
    if (!refusal || clock.now() - began > FIRST.repeatsForMs) break;
    await clock.sleep(pauseMs);
    refusal = await post(FIRST.timeoutMs);
  }
  return refusal;
}
