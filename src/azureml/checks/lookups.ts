// Asks a workspace about one compute or asset. What Azure will not say is let pass.

import { z } from 'zod';
import { Problem } from '../../core/base/problem.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Connection } from '../transport/connection.ts';
import { isMissing, type Reply } from '../transport/reply.ts';
import { type Machines, tooSmallQuotaIn } from './quota.ts';

const TRIES = 3;

/** What Azure says of a compute. Only a cluster has a range of nodes. */
export interface Compute {
  /** As `SITE/NAME` if it is not in the batch's own workspace. */
  name: string;
  vmSize?: string | undefined;
  isSpot?: boolean;
  minNodes?: number | undefined;
  maxNodes?: number | undefined;
  /** A quota too small for the job, in cores, that the cluster once met. The quota may have been raised since. */
  pastQuota?: number | undefined;
  /** Present for one of several targets that has no quota for the job: why it will not be used. */
  leftOut?: string | undefined;
}

/** A compute as Azure shows it, with the nodes that a job needs of it. */
export type Checked = Compute & Machines;

const orAbsent = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => schema.optional().catch(undefined);

const computeReply = z.object({
  properties: z.object({
    properties: z.object({
      vmSize: orAbsent(z.string()),
      vmPriority: orAbsent(z.string()),
      currentNodeCount: orAbsent(z.number()),
      targetNodeCount: orAbsent(z.number()),
      allocationState: orAbsent(z.string()),
      errors: orAbsent(z.array(z.unknown())),
      scaleSettings: orAbsent(z.object({ minNodeCount: orAbsent(z.number()), maxNodeCount: orAbsent(z.number()) })),
    }),
  }),
});

/** Checks that a compute exists and can have this many nodes. Gives undefined if Azure would not say. */
export async function checkCompute(connection: Connection, name: string, nodes: number): Promise<Checked | undefined> {
  const place = `azureml:${name}`;
  const reply = await lookUp(connection, `/computes/${encodeURIComponent(name)}`);
  if (isMissing(reply, name)) {
    const message = `The workspace has no compute named ${name}.`;
    const remedy = 'Check the name against `az ml compute list`, or write `compute: serverless`.';
    throw new Problem('invalid', { code: 'missing_compute', place, message, remedy });
  }
  if (reply.kind !== 'accepted') return undefined;
  const shown = computeReply.safeParse(reply.body).data?.properties.properties;
  const {
    vmSize,
    vmPriority,
    scaleSettings,
    currentNodeCount = 0,
    targetNodeCount = 0,
    allocationState,
    errors = [],
  } = shown ?? {};
  const { minNodeCount: minNodes, maxNodeCount: maxNodes } = scaleSettings ?? {};
  if (maxNodes !== undefined && nodes > maxNodes) {
    const message = `A job needs ${nodes} node${nodes > 1 ? 's' : ''}, and the cluster ${name} has at most ${maxNodes}.`;
    const remedy = `Ask for fewer, or: az ml compute update --name ${name} --max-instances ${nodes}`;
    throw new Problem('invalid', { code: 'too_many_nodes', place, message, remedy });
  }
  // A cluster that already has the nodes has outlived its errors.
  const [pastQuota] =
    currentNodeCount < nodes ? errors.flatMap((error) => tooSmallQuotaIn(JSON.stringify(error), nodes) ?? []) : [];
  const isStunted = targetNodeCount > currentNodeCount && allocationState !== 'Resizing';
  const isSpot = vmPriority === 'LowPriority';
  return { name, vmSize, isSpot, minNodes, maxNodes, cluster: name, nodes, pastQuota, isStunted };
}

export async function checkAsset(connection: Connection, url: string, place: string): Promise<void> {
  if (!isMissing(await lookUp(connection, url), place.split(':')[1] ?? '')) return;
  const message = `The workspace has no ${place.replace('azureml:', '')} among its ${url.split('/')[1]}.`;
  const remedy = 'Check the name and the version, or create it first.';
  throw new Problem('invalid', { code: 'missing_asset', place, message, remedy });
}

/** Reads a resource, with only a few tries: a check is not worth a long wait. */
export async function lookUp(connection: Connection, url: string): Promise<Reply> {
  for (let tries = 1; ; tries++) {
    const reply = await connection.send({ url });
    if (reply.kind !== 'failed' || !['server', 'intercepted', 'throttled'].includes(reply.why) || tries === TRIES)
      return reply;
    await connection.clock.sleep(Math.min(reply.retryAfterMs ?? 200, 2 * SECOND));
  }
}
