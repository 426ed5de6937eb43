import { pagesBehind } from '../../state/orders.ts';
import type { Gate } from '../gate.ts';

/** A page that has yet to carry out an order has an outdated tally, so nothing can be decided from the tallies. */
export const orders: Gate = (head) => (pagesBehind(head).length > 0 ? [{ room: 0 }] : []);
