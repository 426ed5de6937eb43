// Calls that have to work: each gives a checked body, or throws a Problem.

import type { z } from 'zod';
import { Problem } from '../../core/base/problem.ts';
import type { Call, Connection } from './connection.ts';
import type { Accepted, Refused } from './reply.ts';

/** The body of a call that has to work. `what` finishes the sentence "Azure refused to ...". */
export async function ask<T>(connection: Connection, call: Call, schema: z.ZodType<T>, what: string): Promise<T> {
  return readReply(await connection.call(call), schema, what);
}

export function readReply<T>(reply: Accepted | Refused, schema: z.ZodType<T>, what: string): T {
  if (reply.kind === 'refused') {
    const message = `Azure refused to ${what}: ${reply.message}`;
    throw new Problem('invalid', { code: 'refused', message, remedy: 'Correct the job, and run it again.' });
  }
  const { success, data } = schema.safeParse(reply.body);
  if (success) return data;
  const message = `Asked to ${what}, Azure gave a reply that amlherd cannot read.`;
  throw new Problem('unavailable', { code: 'server', message, remedy: 'Try again in a few minutes.' });
}
