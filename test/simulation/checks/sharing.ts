// What batches owe each other. Caps are checked with the invariants, whenever a job is created.

import { HOUR } from '../../../src/core/base/time.ts';
import { batchIdOf } from '../../../src/core/batch/ids.ts';
import { workName } from '../../../src/core/state/item.ts';

/** A job that is deleted while a batch is being prepared may be missed, so only earlier deletions count. */
export function watchReuse({ clock, azure, records, invariants }) {
  const startedAt = new Map();
  records.onStored('heads', ({ id }) => startedAt.set(id, startedAt.get(id) ?? clock.now()));
  records.onStored('pages', (_page, _before, key) => {
    const [, batch] = key.split('/');
    const reused = records.items(batch).flatMap(({ attempts }) => (attempts[0]?.reusedFrom ? attempts[0] : []));
    invariants.check(
      'reuse',
      new Set(reused.map(workName)).size === reused.length,
      `${batch} gives one job to two items`,
    );
    if (reused.length === 0) return;
    const gone = azure
      .jobs()
      .find(
        ({ name, deletedAt }) => reused.some(({ job }) => job === name) && deletedAt < startedAt.get(batchIdOf(batch)),
      );
    invariants.check('reuse', !gone, `${batch} reuses ${gone?.name}, which had been deleted`);
  });
}

/** Jobs may be adopted again once their adopter has ended, or while its head cannot be read. */
export function watchAdoption({ records, invariants }, hardships) {
  const resubmitters = new Map();
  records.onStored('pages', ({ items }, _before, key) => {
    const batch = batchIdOf(key.split('/')[1]);
    for (const { attempts } of items) {
      const original = attempts[0]?.job;
      if (!invariants.adopted.has(original) || attempts.length < 2 || attempts.at(-1).end) continue;
      const other = records.head(resubmitters.get(original));
      const isDamaged = [batch, other?.id].some((id) => hardships.hasDamaged(`heads/${id}`));
      const isShared = other && other.id !== batch && !other.end && !isDamaged;
      invariants.check('adoption', !isShared, `${original} is resubmitted by both ${other?.id} and ${batch}`);
      resubmitters.set(original, batch);
    }
  });
}

/** Beside a record that stays unreadable, other batches end and are listed. Its own batch can be got rid of. */
export async function checkIsolation({ records, invariants, insist }, hardships, user, watchUntil) {
  const check = (holds, message) => invariants.check('isolation', holds, message);
  const [damage, another] = hardships.inForce().filter(({ end }) => end);
  if (another || !/^(heads|pages)\//.test(damage?.key)) return;
  const { key, victim } = damage;

  const { value: listed } = await insist(({ herd }) => herd.list());
  for (const { id, end } of records.all('heads').filter(({ id }) => id !== victim)) {
    check(end, `${id} has not ended beside the unreadable ${key}`);
    check(
      listed?.value.some((batch) => batch.id === id),
      `${id} is not listed beside the unreadable ${key}`,
    );
  }

  if (key.startsWith('pages/')) {
    await user.cancel(victim);
    await watchUntil(() => !records.head(victim) || records.head(victim).end, 2 * HOUR);
  }
  await user.delete(victim, {});
  check(!records.head(victim), `${victim} cannot be deleted, with ${key} unreadable`);
}
