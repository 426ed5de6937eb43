// The faults that last. Each begins when it is called, and says how it is put right and what nobody can promise meanwhile:
//   stopsCancels(batch)   nothing can cancel the batch's jobs
//   stopsMeter(batch)     Azure does not tell of the batch's jobs, so some of them may go uncounted
//   silences(batch)       the batch's head cannot say what holds it up
//   holdsUp(batch)        the batch need not end
// Some do harm only in pairs, where each takes away what amlherd falls back on in the other:
//   losesTrack(batch)     the ledger does not follow the batch's jobs
//   hidesJobs()           Azure does not say which jobs are live
//   hidesTimes, setBackMs Run History's times cannot be had, or cannot be compared with the clock
// One with `where` befalls that workspace alone, and excuses no job in another.
import { HOUR, MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { instanceId } from '../../../src/core/state/head.ts';
import { OUTAGE_NAMES } from '../../../src/emulator/model/faults.ts';
import { scripts } from '../../support/doubles/azure.ts';
import { OUTAGES } from '../outages.ts';
import { SITES } from '../spread.ts';

const ALL = () => true;
const CLOSED_TO_CANCELS = ['unauthorized', 'forbidden', 'unreachable', 'silent', 'gateway', 'portal', 'cancel_role'];
const UNREADABLE = { damaged: '{"format":2,"version":7,"val', later: '{"format":99,"version":1,"value":{}}' };

export function drawHardship(dice, mayDamage = []) {
  const { between, pick } = dice;
  const details = pick([
    { kind: 'outage', outage: pick(OUTAGES) },
    { kind: 'outage', outage: pick(OUTAGES) },
    { kind: 'refusal', requests: pick([['mlflow'], ['job.get', 'job.list']]), status: pick([403, 500, 503]) },
    { kind: 'fullDisk' },
    { kind: 'damage', folder: pick(['heads', 'pages', 'pages', ...mayDamage]), as: pick(Object.keys(UNREADABLE)) },
    { kind: 'damage', folder: pick(['heads', 'pages', ...mayDamage]), as: pick(Object.keys(UNREADABLE)) },
    { kind: 'abandonment' },
    { kind: 'clockStep', ms: pick([-1, -1, 1]) * between(2, 180) * MINUTE },
  ]);
  return timed(details, dice);
}

export function drawRegional(dice) {
  const { between, pick } = dice;
  const details = pick([
    ...['unreachable', 'unreachable', 'silent', 'silent', 'quota', pick(OUTAGE_NAMES)].map((outage) => ({
      kind: 'outage',
      outage,
    })),
    { kind: 'hanging' },
    { kind: 'hanging' },
    { kind: 'blight', life: 'noQuota' },
    { kind: 'blight', life: 'nodeLost' },
    {
      kind: 'refusal',
      requests: pick([['mlflow'], ['job.get', 'job.list'], ['job.put']]),
      status: pick([403, 500, 503]),
    },
  ]);
  return timed({ ...details, where: between(0, SITES.length - 1) }, dice);
}

function timed(details, { between, chance, pick }) {
  const afterMs = pick([between(0, 2 * SECOND), between(0, 3 * MINUTE), between(0, 20 * MINUTE)]);
  return { ...details, afterMs, lastsMs: chance(0.3) ? Infinity : between(HOUR, 2 * HOUR) };
}

/** `victim` is the story's first batch. `workspace` is the one that the hardship befalls, or all of them as one. */
export const HARDSHIPS = {
  outage(_, { outage, workspace }) {
    workspace.setFaults({ outage });
    return {
      end: () => workspace.setFaults({ outage: undefined }),
      stopsCancels: () => CLOSED_TO_CANCELS.includes(outage),
      hidesTimes: outage === 'history' || outage === 'private',
      holdsUp: ALL,
    };
  },

  /** No reply comes, and half of the requests take effect. */
  hanging({ plan }, { workspace }) {
    workspace.setFaults({ hang: 1, lost: 0, late: 0 });
    return { end: () => workspace.setFaults({ ...plan.azure, hang: 0 }), stopsCancels: ALL, holdsUp: ALL };
  },

  /** The workspace answers, and all its new jobs fail. That holds up only a batch which has nowhere else to go. */
  blight({ plan, blights }, { life, workspace }) {
    blights.set(workspace, scripts[life]());
    // Some stages must run at home.
    const hasNowhereElse = plan.hardships.length > 1 || plan.leftOut || (plan.isStaged && !workspace.site);
    return { end: () => blights.delete(workspace), holdsUp: () => hasNowhereElse };
  },

  refusal({ clock }, { requests, status, workspace }) {
    const hidesJobs = () => requests.includes('job.get');
    // A job that was seen running counts on, unless the reads are denied.
    const isAllSeen = workspace.jobs().some(({ startedAt }) => startedAt < clock.now() - MINUTE);
    let isOver = false;
    for (const kind of requests) workspace.inject({ kind, when: () => !isOver, fault: { status }, times: Infinity });
    const end = () => {
      isOver = true;
    };
    return { end, hidesJobs, stopsMeter: () => hidesJobs() && (status === 403 || !isAllSeen), holdsUp: ALL };
  },

  fullDisk({ machine }) {
    machine.isDiskFull = true;
    const end = () => {
      machine.isDiskFull = false;
    };
    return { end, losesTrack: ALL, silences: ALL, holdsUp: ALL };
  },

  async damage({ records, store, dice, invariants }, { folder, as }, victim) {
    const inFolder = () => records.keys(folder).filter((key) => folder === 'seatings' || key.includes(victim));
    const key = dice.pick(inFolder());
    const sound = key && (await store.read(key));
    const etag = sound && (await records.tamper(key, UNREADABLE[as], sound.etag));
    if (!etag) return {};
    if (folder === 'seatings') invariants.forgetSeats();
    const isVictim = (batch) => batch === victim;
    const consequences = {
      heads: { stopsCancels: isVictim, silences: isVictim, holdsUp: isVictim },
      pages: { losesTrack: isVictim, holdsUp: isVictim },
      // A shelf or a seating is made anew, and excuses nothing.
    };
    return { key, end: () => records.tamper(key, sound.text, etag), ...consequences[folder] };
  },

  async abandonment(stage, _, victim) {
    const { machine, records } = stage;
    machine.abandoned.add(victim);
    const head = records.head(victim);
    if (head) await stage.insist(({ services }) => services.orchestrations.terminate(instanceId(head)));
    const isVictim = (batch) => batch === victim;
    return {
      end: () => machine.abandoned.delete(victim),
      stopsCancels: isVictim,
      silences: isVictim,
      holdsUp: isVictim,
    };
  },

  /** The clock stays wrong. */
  clockStep({ machine }, { ms }) {
    machine.aheadMs += ms;
    return { hidesTimes: ms < 0, setBackMs: Math.max(0, -ms) };
  },
};
