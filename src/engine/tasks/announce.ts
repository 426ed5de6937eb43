import type { Tree } from '../../core/base/json.ts';
import type { Head } from '../../core/state/head.ts';
import type { Summary } from '../../core/views/types.ts';
import { markerName } from '../../ledger/ledger.ts';
import { cloudEvent, type Services } from '../services.ts';
import type { Report } from './task.ts';

/** A queue message holds 64 KB, in base64, and a larger event could never be sent. This leaves room for the envelope. */
const MAX_DATA_BYTES = 47_000;
const MAX_STRAYS = 100;

/** An ending stays in the outbox until it has been sent, so it goes out at least once, and always under one id. */
export async function announce({ ledger, publish, log }: Services, head: Head): Promise<Report> {
  for (const { opening, summary: worded } of head.outbox) {
    const summary = worded as Summary;
    const time = summary.endedAt ?? summary.createdAt;
    const id = `${head.id}/${opening}`;
    const data = fitted(summary);
    await publish(cloudEvent({ id, type: 'amlherd.batch.finished', subject: head.id, time, data }));
    log?.({ event: 'batch.finished', batch: head.id, state: summary.state });
    await ledger.heads.update(head.id, (latest) => {
      return latest && { ...latest, outbox: latest.outbox.filter((ending) => ending.opening !== opening) };
    });
    await ledger.markers.delete(markerName(head.id, opening));
  }
  await ledger.hints(head.id).clear();
  return {};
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
