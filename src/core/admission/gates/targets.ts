import { own } from '../../base/objects.ts';
import { choiceOf } from '../../state/targets.ts';
import type { Gate } from '../gate.ts';

/** While every target rests, nothing starts. */
export const targets: Gate = (head) => {
  const choice = choiceOf(head);
  if (!choice || choice.well.length > 0) return [];
  const faults = choice.all.flatMap((name) => ({ name, reason: '', until: 0, ...own(head.health, name)?.fault }));
  const reason = `A target to recover. ${faults.map(({ name, reason }) => `${name}: ${reason}`).join(' ')}`;
  return [{ room: 0, until: Math.min(...faults.map(({ until }) => until)), reason }];
};
