import { Problem } from '../../core/base/problem.ts';
import type { Random } from '../../core/base/random.ts';
import { durationToMs, SECOND } from '../../core/base/time.ts';

/**
 * The names of the outages stand apart from their replies, in `outages.ts`, because every command reads the names and
 * only a running workspace needs the replies.
 */
export const OUTAGE_NAMES = [
  'unauthorized',
  'forbidden',
  'unreachable',
  'silent',
  'quota',
  'history',
  'gateway',
  'portal',
  'private',
  'firewall',
  'keyless',
  'storage_role',
  'cancel_role',
  'endless_listing',
  'come_back_tomorrow',
] as const;
export type Outage = (typeof OUTAGE_NAMES)[number];

/** How unkind a workspace is. A share runs from 0 to 1. */
export interface Faults {
  /** The share of requests answered with 408, 429 or 5xx. Some of them took effect all the same. */
  errors: number;
  /** The share of requests that take effect and then have their connection reset. */
  lost: number;
  /** The share of requests that are never answered. Half of them take effect. */
  hang: number;
  /** The share of replies that take up to a minute. */
  slow: number;
  /** The share of requests that get a 504, and take effect up to a minute later. */
  late: number;
  /** The share of requests that take effect again, up to a minute later. */
  twice: number;
  /** How long a job's PUT takes, on average. Other requests take a tenth of it. */
  latencyMs: number;
  /** How far listings are behind. */
  lagMs: number;
  /** The share of jobs that a listing silently leaves out. */
  omit: number;
  pageSize: number;
  /** Enforces Resource Manager's token buckets. */
  throttle: boolean;
  /** The share of those buckets that someone else with the same identity uses up. */
  stranger: number;
  /** A fault that meets every request of some kinds for a while. */
  outage: Outage | undefined;
  /** When the outage begins and ends, counted from when it was set. */
  outageFromMs: number;
  outageUntilMs: number;
  /** The share of jobs that are preempted. */
  preempt: number;
  /** The share of jobs whose image cannot be pulled. */
  infrastructure: number;
  /** The share of jobs that run out of memory. */
  oom: number;
  /** The share of jobs that stay in Preparing until they are canceled. */
  stuck: number;
}

export const NO_FAULTS: Faults = {
  errors: 0,
  lost: 0,
  hang: 0,
  slow: 0,
  late: 0,
  twice: 0,
  latencyMs: 0,
  lagMs: 3 * SECOND,
  omit: 0,
  pageSize: 50,
  throttle: false,
  stranger: 0,
  outage: undefined,
  outageFromMs: 0,
  outageUntilMs: Infinity,
  preempt: 0,
  infrastructure: 0,
  oom: 0,
  stuck: 0,
};

export const REQUEST_FAULTS = ['errors', 'lost', 'hang', 'slow', 'late', 'twice'] as const;
export const JOB_FAULTS = ['preempt', 'infrastructure', 'oom', 'stuck'] as const;
const SHARES = [...REQUEST_FAULTS, 'omit', 'stranger', ...JOB_FAULTS] as const;

/** Draws at most one of `names`, each as often as its share says. */
export function drawFault<Name extends string>(
  names: readonly Name[],
  shares: Record<Name, number>,
  random: Random,
): Name | undefined {
  let draw = random();
  for (const name of names) {
    draw -= shares[name];
    if (draw < 0) return name;
  }
  return undefined;
}

/** Faults for every workspace, and in `only` further ones for some, by name in small letters. */
export interface Profile extends Partial<Faults> {
  only?: Map<string, Partial<Faults>>;
}

export const faultsOf = ({ only, ...shared }: Profile, workspace: string): Faults => ({
  ...NO_FAULTS,
  ...shared,
  ...only?.get(workspace.toLowerCase()),
});

/** Reads a profile as users type it: `errors=20%,lost=10%,lag=30s,throttle,lab-eu:outage=quota:10s-2m`. */
export function parseFaults(text: string): Profile {
  const [profile, only]: [Profile, NonNullable<Profile['only']>] = [{}, new Map()];
  for (const entry of text.split(',').filter((entry) => entry.trim())) {
    const [prefix = '', name] = /^\s*([\w-]+):/.exec(entry) ?? [];
    const faults = parseEntry(entry.slice(prefix.length));
    if (name) only.set(name.toLowerCase(), { ...only.get(name.toLowerCase()), ...faults });
    else Object.assign(profile, faults);
  }
  for (const own of [{}, ...only.values()]) {
    const faults = { ...NO_FAULTS, ...profile, ...own };
    for (const rivals of [REQUEST_FAULTS, JOB_FAULTS]) {
      const total = rivals.reduce((sum, name) => sum + faults[name], 0);
      if (total > 1.000001) throw badFault(text, `Keep the sum of ${rivals.join(', ')} within 100%.`);
    }
  }
  return only.size > 0 ? { ...profile, only } : profile;
}

/** A fault for a workspace that is not there would never be played, and the rehearsal would pass for nothing. */
export function checkAddressees({ only }: Profile, workspaces: string[]): void {
  const unknown = [...(only?.keys() ?? [])].find((name) => !workspaces.some((known) => known.toLowerCase() === name));
  if (unknown === undefined) return;
  throw new Problem('invalid', {
    code: 'bad_fault',
    place: '--faults',
    message: `There is no workspace named ${unknown} here.`,
    remedy: `Choose from ${[...new Set(workspaces)].join(', ')}.`,
  });
}

function parseEntry(entry: string): Partial<Faults> {
  const [, name = '', value = ''] = /^\s*([^=]*?)\s*(?:=\s*(.*?))?\s*$/s.exec(entry) ?? [];
  if (SHARES.some((share) => share === name)) return { [name]: parseShare(entry, name, value) };
  if (name === 'lag' || name === 'latency') {
    const ms = durationToMs(value);
    if (Number.isNaN(ms)) throw badFault(entry, `Give a duration, as in ${name}=2s.`);
    return { [`${name}Ms`]: ms };
  }
  if (name === 'page') {
    if (!/^[1-9]\d{0,5}$/.test(value)) throw badFault(entry, 'Give the number of jobs on a page, as in page=10.');
    return { pageSize: Number(value) };
  }
  if (name === 'throttle') {
    if (value) throw badFault(entry, 'Write throttle alone, or leave it out.');
    return { throttle: true };
  }
  if (name === 'outage') return parseOutage(entry, value);
  throw badFault(entry, `Choose from ${[...SHARES, 'lag', 'latency', 'page', 'throttle', 'outage'].join(', ')}.`);
}

function parseShare(entry: string, name: string, value: string): number {
  const [, amount, percent] = /^(\d+\.?\d*|\.\d+)(%?)$/.exec(value) ?? [];
  const share = Number(amount) / (percent ? 100 : 1);
  if (!(share <= 1)) throw badFault(entry, `Give a share from 0% to 100%, as in ${name}=5%.`);
  return share;
}

function parseOutage(entry: string, value: string): Partial<Faults> {
  const [, kind, from = '0s', until] = /^(\w+)(?::(?:(.+)-)?(.+))?$/.exec(value) ?? [];
  const outage = OUTAGE_NAMES.find((known) => known === kind);
  const outageFromMs = durationToMs(from);
  const outageUntilMs = until ? durationToMs(until) : Infinity;
  if (outage && outageFromMs < outageUntilMs) return { outage, outageFromMs, outageUntilMs };
  throw badFault(entry, `Name one of ${OUTAGE_NAMES.join(', ')}, and when it lasts, as in outage=quota:10s-2m.`);
}

function badFault(entry: string, remedy: string): Problem {
  const message = `${JSON.stringify(entry.trim())} is not a fault that the local workspace can play.`;
  return new Problem('invalid', { code: 'bad_fault', message, remedy });
}
