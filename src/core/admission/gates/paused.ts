import type { Gate } from '../gate.ts';

export const paused: Gate = (head) => (head.paused ? [{ room: 0 }] : []);
