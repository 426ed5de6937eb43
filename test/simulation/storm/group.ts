// Beside the main batch: a few requests for one group, which race, come again late, and are retried.
import { MINUTE } from '../../../src/core/base/time.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';

/** Resolves once every request has been answered. Call what it gives when nothing can be stalled any longer. */
export async function playGroup({ plan, dice, clock, ledger, invariants, insist }) {
  const batch = parseBatch({
    ...plan.document,
    name: 'member',
    group: 'pr-1',
    ...(!plan.document.search && { matrix: { n: [1, 2] } }),
  });
  const members = Array.from({ length: plan.members }, (_, at) => ({ key: `member-${at}` }));
  const check = (holds, message) => invariants.check('group', holds, message);
  const sometime = () => clock.sleep(dice.pick([0, 10, dice.random() * plan.stormMs]));
  const headsOf = (some) => Promise.all(some.map(({ id }) => ledger.heads.read(id)));
  const goingOn = async (some) => (await headsOf(some)).filter(({ end, halt }) => !end && !halt).map(({ id }) => id);
  const answered = () => members.filter(({ id, isRetried }) => id && !isRetried);

  async function judge() {
    for (const member of answered()) {
      const { halt } = await ledger.heads.read(member.id);
      const older = member.after.find(({ id, isRetried }) => !isRetried && halt?.reason.startsWith(id));
      check(!older, `${member.id} was canceled by ${older?.id}, which is older`);
    }
    const live = await goingOn(answered());
    check(live.length <= 1, `${live.join(' and ')} go on in one group`);
  }

  async function send(member) {
    const start = async ({ herd }) => {
      member.id = (await herd.start({ batch, key: member.key })).id;
    };
    await sometime();
    member.after = answered();
    await insist(start);
    await judge();
    // Paused, it is still there to be judged when the storm is over.
    if (dice.chance(0.7)) await insist(({ herd }) => herd.pause(member.id));
    await clock.sleep(dice.between(0, 3 * MINUTE));
    await insist(start);
    await judge();
    if (!dice.chance(0.2)) return;
    member.isRetried = true;
    await insist(({ herd }) => herd.retry(member.id, { request: 'again' }));
  }

  await Promise.all(members.map(send));
  return async () => {
    await judge();
    const live = await goingOn(members);
    check(live.length <= 1, `${live.join(' and ')} go on in one group`);
    const heads = await headsOf(members);
    check(
      heads.some(({ halt }) => !halt?.reason.includes('took its place')),
      'Every batch of the group lost its place',
    );
    for (const id of live) await insist(({ herd }) => herd.resume(id));
  };
}
