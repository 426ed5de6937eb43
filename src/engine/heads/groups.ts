/**
 * Of the batches in a group, only the newest goes on.
 *
 * A batch draws a turn before it is stored, and keeps it in its head. So no clock says which is newest, a request that
 * is delivered again finds its batch with the old turn, and one that is refused cancels nothing. Once stored, the batch
 * joins the group's record, and every member but the newest is canceled. Anyone may repeat that step, and the sweeper does.
 */
import { createHash } from 'node:crypto';
import { Problem } from '../../core/base/problem.ts';
import { halt } from '../../core/loop/control.ts';
import type { Head } from '../../core/state/head.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Group } from '../../ledger/records.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import type { Services } from '../services.ts';
import { rouse } from './driver.ts';

type Member = Group['members'][number];

const recordOf = (group: string): string => createHash('sha256').update(group).digest('hex');

const isGoingOn = (head: Head | undefined): boolean => head !== undefined && !head.end && !head.halt;

export async function drawTurn(ledger: Ledger, name: string): Promise<Head['group']> {
  const next = (group: Group | undefined): Group => ({ members: [], ...group, turns: (group?.turns ?? 0) + 1 });
  return { name, turn: (await ledger.groups.update(recordOf(name), next)).turns };
}

/** Gives the members that are canceled but have not ended, and so still need a driver. */
export async function settleGroup(services: Services, { id, group }: Head): Promise<Head[]> {
  if (!group) return [];
  const { groups } = services.ledger;
  const record = recordOf(group.name);
  const { members } = await groups.update(record, (stored) => join(stored, { batch: id, turn: group.turn }));
  const [newest, ...older] = members as [Member, ...Member[]];
  const heads = await Promise.all(older.map(({ batch }) => supersede(services, batch, newest).catch(skipUnreadable)));
  const unfinished = heads.flatMap((head) => (head && !head.end ? head : []));
  const isOver = ({ batch, turn }: Member): boolean =>
    !unfinished.some((head) => head.id === batch) && older.some((member) => member.turn === turn);
  if (unfinished.length < older.length) {
    await groups.update(record, (stored) => stored && { ...stored, members: stored.members.filter((m) => !isOver(m)) });
  }
  return unfinished;
}

function join({ turns, members }: Group = { turns: 0, members: [] }, member: Member): Group {
  if (members.some(({ batch, turn }) => batch === member.batch && turn >= member.turn)) return { turns, members };
  const others = members.filter(({ batch }) => batch !== member.batch);
  return { turns, members: [...others, member].sort((a, b) => b.turn - a.turn) };
}

async function supersede(services: Services, batch: string, newest: Member): Promise<Head | undefined> {
  let isNews = false;
  const head = await services.ledger.heads.update(batch, (head) => {
    // A retry may have given it a later turn since the record was read.
    isNews = isGoingOn(head) && (head?.group?.turn ?? 0) < newest.turn;
    if (head && isNews) {
      halt(head, { reason: `${newest.batch} took its place in its group.`, verdict: 'canceled' });
      head.commands++;
    }
    return head;
  });
  if (head && isNews) await rouse(services, head);
  return head;
}

/** For a retry. A batch that has lost its place gets it back only if that cancels nothing. */
export async function regainTurn(ledger: Ledger, head: Head): Promise<void> {
  if (!head.group) return;
  const { name, turn } = head.group;
  const [newest] = (await ledger.groups.read(recordOf(name)))?.members ?? [];
  if (!newest || newest.turn <= turn) return;
  if (newest.batch !== head.id && isGoingOn(await ledger.heads.read(newest.batch).catch(skipUnreadable))) {
    throw new Problem('conflict', {
      code: 'superseded',
      message: `${head.id} cannot run again while ${newest.batch}, which is newer in the group ${name}, is unfinished.`,
      remedy: `Wait for that one, or end it: amlherd cancel ${newest.batch}`,
    });
  }
  head.group = await drawTurn(ledger, name);
}
