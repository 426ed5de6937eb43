import { own } from '../../base/objects.ts';
import { NEVER } from '../../base/time.ts';
import { choiceOf, silenceOf } from '../../state/targets.ts';
import type { Gate } from '../gate.ts';
import { awaitedSites } from '../silence.ts';

/** While every target rests, or is in a workspace that does not answer, nothing starts. */
export const targets: Gate = (head) => {
  const choice = choiceOf(head);
  const awaited = awaitedSites(head).map((reason) => ({ room: Infinity, reason }));
  if (!choice || choice.well.length > 0) return awaited;
  const faults = choice.all.map((name) => {
    const silence = silenceOf(head, name);
    return { name, reason: '', until: 0, ...(silence ? { ...silence, until: NEVER } : own(head.health, name)?.fault) };
  });
  const reason = `A target to recover. ${faults.map(({ name, reason }) => `${name}: ${reason}`).join(' ')}`;
  return [{ room: 0, until: Math.min(...faults.map(({ until }) => until)), reason }];
};
