import { herdOf } from '../../src/batches/herd.ts';
import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { tallyPage } from '../../src/core/loop/tally-page.ts';
import { tallyResults } from '../../src/core/results/steering.ts';
import { PAGE_SIZE } from '../../src/core/state/page.ts';
import { changePage } from '../../src/engine/pages/pages.ts';
import { findLeaders } from '../../src/engine/pages/rank.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { JOB } from './world.ts';

/**
 * A batch of 100,000 items whose first `ended` have run, one a second, written straight to the ledger. Nothing drives it.
 * Every 97th item has failed, and the others' `loss` is least at lr=0.001 and the greatest depth.
 */
export async function hugeBatch({ services, clock }, ended = 100_000) {
  const { ledger } = services;
  const matrix = {
    seed: { from: 1, to: 1000, step: 1 },
    lr: ['1e-5', '1e-4', '0.001', '0.01', '0.1'],
    depth: { from: 1, to: 20, step: 1 },
  };
  const batch = parseBatch({
    name: 'huge',
    job: JOB,
    matrix,
    metric: { name: 'loss', goal: 'minimize' },
    concurrency: 500,
  });
  const { id } = await herdOf(services).start({ batch });
  await clock.advance(ended * SECOND + 10 * MINUTE);

  await ledger.heads.update(id, async (head) => {
    for (let number = 0; number * PAGE_SIZE < ended; number++) {
      const page = await changePage(ledger, head, number, ({ items }) =>
        items.forEach((item) => void finish(item, head)),
      );
      head.tallies[number] = { ...tallyPage(page, 1, clock.now()), ...tallyResults(page.items, head.steering) };
    }
    Object.assign(head.steering, await findLeaders(ledger, head, head.steering));
    return head;
  });
  return id;
}

function finish(item, { id, revision, createdAt }) {
  const { lr, depth, seed } = item.params;
  const job = `${id}-${item.number}-1`;
  const recordedAt = createdAt + item.number * SECOND;
  const failure = item.number % 97 === 0 ? { cause: 'program', message: `No shard ${item.number}.` } : undefined;
  const end = { at: recordedAt + 8 * MINUTE, failure };
  const status = failure ? 'Failed' : 'Completed';
  item.attempts = [{ job, revision, target: '', recordedAt, startedAt: recordedAt + MINUTE, status, end }];
  item.state = failure ? 'failed' : 'succeeded';
  if (!failure) item.reading = { job, value: (Math.log10(lr) + 3) ** 2 / 4 + 1 / depth + seed / 5000 };
}
