import type { Tree } from '../../core/base/json.ts';
import { iso } from '../../core/base/time.ts';
import type { Head, Verdict } from '../../core/state/head.ts';
import type { Summary } from '../../core/views/types.ts';
import { markerName } from '../../ledger/ledger.ts';
import { tell } from '../notices.ts';
import { type CloudEvent, cloudEvent, type Services } from '../services.ts';
import type { Report } from './task.ts';

/** A queue message holds 64 KB, in base64, and a larger event could never be sent. This leaves room for the envelope. */
const MAX_DATA_BYTES = 47_000;
const MAX_STRAYS = 100;

/** An announcement stays in the outbox until it has been passed on, so it goes out at least once, and under one id. */
export async function announce(services: Services, head: Head): Promise<Report> {
  const { ledger, publish, log } = services;
  const sendings: Promise<unknown>[] = [];
  for (const { opening, stalledAt, summary: worded } of head.outbox) {
    const summary = worded as Summary;
    const event = eventOf(summary, opening, stalledAt);
    const { sending } = await tell(
      services,
      head,
      stalledAt === undefined ? (summary.state as Verdict) : 'stalled',
      event,
    );
    sendings.push(sending);
    if (stalledAt === undefined) {
      await publish(event);
      log?.({ event: 'batch.finished', batch: head.id, state: summary.state });
    } else {
      log?.({ event: 'batch.stalled', batch: head.id });
    }
    await ledger.heads.update(head.id, (latest) => {
      const outbox = latest?.outbox.filter((each) => each.opening !== opening || each.stalledAt !== stalledAt) ?? [];
      return latest && { ...latest, outbox };
    });
    if (stalledAt === undefined) await ledger.markers.delete(markerName(head.id, opening));
  }
  // A batch that is under way waits for no webhook. If this process ends first, the sweeper sends the notices.
  if (head.end) await Promise.all([ledger.hints(head.id).clear(), ...sendings]);
  return {};
}

function eventOf(summary: Summary, opening: number, stalledAt: number | undefined): CloudEvent {
  const id = `${summary.id}/${opening}`;
  const about = { subject: summary.id, data: fitted(summary) };
  return stalledAt === undefined
    ? cloudEvent({ id, type: 'amlherd.batch.finished', time: summary.endedAt ?? summary.createdAt, ...about })
    : cloudEvent({ id: `${id}/stalled/${stalledAt}`, type: 'amlherd.batch.stalled', time: iso(stalledAt), ...about });
}

/** Leaves out whole fields, the largest first, and names them: a value that was cut short would pass for the real one. */
function fitted(summary: Summary): object {
  const data: Tree = { ...summary, strays: summary.strays?.slice(0, MAX_STRAYS) };
  const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value) ?? '');
  const omitted: string[] = [];
  for (const field of Object.keys(data).sort((a, b) => sizeOf(data[b]) - sizeOf(data[a]))) {
    if (sizeOf(data) <= MAX_DATA_BYTES) break;
    data[field] = field === 'setbacks' ? [] : undefined;
    omitted.push(field);
  }
  return omitted.length > 0 ? { ...data, omitted } : data;
}
