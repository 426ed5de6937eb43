import type { Head } from '../../core/state/head.ts';
import type { Summary } from '../../core/views/types.ts';
import { markerName } from '../../ledger/ledger.ts';
import { cloudEvent, type Services } from '../services.ts';
import type { Report } from './task.ts';

/** An event that outgrew a queue message could never be sent. */
const MAX_STRAYS = 100;

/** An ending stays in the outbox until it has been sent, so it goes out at least once, and always under one id. */
export async function announce({ ledger, publish, log }: Services, head: Head): Promise<Report> {
  for (const { opening, summary: worded } of head.outbox) {
    const summary = worded as Summary;
    const time = summary.endedAt ?? summary.createdAt;
    const id = `${head.id}/${opening}`;
    const data = { ...summary, strays: summary.strays?.slice(0, MAX_STRAYS) };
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
