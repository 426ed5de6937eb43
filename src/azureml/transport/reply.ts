// What a request to Azure can come to: accepted, refused, or failed with nothing settled.

import type { HttpHeaders } from '@azure/core-rest-pipeline';
import { Problem } from '../../core/base/problem.ts';

export interface Accepted {
  kind: 'accepted';
  status: number;
  headers: HttpHeaders;
  /** The parsed JSON, or a Buffer where bytes were asked for. */
  body: unknown;
}

/** Azure itself understood and said no. The same request would get the same answer. */
export interface Refused {
  kind: 'refused';
  status: number;
  /** Every error code in the reply, outermost first. */
  codes: string[];
  message: string;
}

/** Nothing is settled: the request may or may not have taken effect, and may work later. */
export interface Failed {
  kind: 'failed';
  why: keyof typeof TROUBLES;
  message: string;
  remedy: string;
  retryAfterMs?: number | undefined;
}

export type Reply = Accepted | Refused | Failed;

/** Why a request settled nothing, how often it is tried while someone waits, and the usual remedy. */
export const TROUBLES = {
  unreachable: { tries: 4, remedy: 'Check the network, and AMLHERD_ARM_ENDPOINT if it is set.' },
  /** Something between us and Azure answered in its place. */
  intercepted: { tries: 9, remedy: 'If it lasts, check the proxy or gateway between this machine and Azure.' },
  credential: {
    tries: 2,
    remedy:
      'Sign in with `az login` or renew AMLHERD_ARM_TOKEN, with the AzureML Data Scientist role on the workspace.',
  },
  /** Storage, Run History or MLflow is closed to us, and signing in again will not open it. */
  forbidden: { tries: 2, remedy: 'Check the roles of this identity, and the network rules of the workspace.' },
  no_workspace: { tries: 1, remedy: 'Check AMLHERD_SUBSCRIPTION_ID, AMLHERD_RESOURCE_GROUP and AMLHERD_WORKSPACE.' },
  quota: { tries: 1, remedy: 'Jobs start as it frees up. To hasten that, free some, or ask Azure for more.' },
  throttled: { tries: 10, remedy: 'Try again in a few minutes.' },
  server: { tries: 9, remedy: 'Try again in a few minutes.' },
};

export function failed(why: Failed['why'], message: string, remedy = TROUBLES[why].remedy): Failed {
  return { kind: 'failed', why, message, remedy };
}

/** Turns a refusal into a failure, for callers to whom a refusal settles nothing either. */
export const asFailed = (reply: Refused | Failed): Failed =>
  reply.kind === 'failed' ? reply : failed('server', reply.message);

/** Whether only a person can end the trouble. */
export const isDenied = ({ why }: Failed): boolean => why === 'credential' || why === 'forbidden';

/** Whether the trouble meets every request alike, and not only some kinds. */
export const cutsOff = ({ why }: Failed): boolean => why !== 'server' && why !== 'throttled';

/** Whether the request may have reached Azure, and may yet take effect. */
export const mayLand = ({ why }: Failed): boolean => why === 'server' || why === 'intercepted';

/** The trouble as a running batch shows it. The batch itself tries again, so that advice is left out. */
export function troubleInWords({ why, message, remedy }: Failed): string {
  if (why === 'server' || why === 'throttled') return message.slice(0, 500);
  return `${message.slice(0, 500).replace(/[.\s]*$/, '.')} ${remedy}`;
}

/** Whether a 404 is about the thing itself. One that only repeats the address may be about a route or a provider. */
export function isMissing(reply: Reply, name: string): boolean {
  if (reply.kind !== 'refused' || reply.status !== 404) return false;
  const words = reply.message.replace(/\/subscriptions\/\S+/gi, '').split(/\.?(?:[^\w.-]+|$)/);
  const isTelling = (code: string): boolean => /^(Job|Compute|Environment|Asset|Data)\w*NotFound/.test(code);
  return words.includes(name) || reply.codes.some(isTelling);
}

export const asProblem = ({ why, message, remedy }: Failed): Problem =>
  new Problem('unavailable', { code: why, message, remedy });
