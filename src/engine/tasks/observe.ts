// One poll of a page: ask Azure about its live jobs, store what follows, and send the cancels that are due.

import pLimit from 'p-limit';
import { experimentOf } from '../../azureml/jobs/job-body.ts';
import { type Found, factsOf } from '../../azureml/jobs/jobs.ts';
import { asFailed, cutsOff, type Failed, troubleInWords } from '../../azureml/transport/reply.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { isMovable, jobsToMove } from '../../core/admission/moves.ts';
import type { Knocks } from '../../core/admission/silence.ts';
import { capOn } from '../../core/admission/targets.ts';
import type { Evidence } from '../../core/attempts/diagnose.ts';
import { circumstancesOf } from '../../core/attempts/retry-policy.ts';
import {
  applySighting,
  claimCancels,
  hasRunUnwatched,
  needsEvidence,
  type Seen,
  type Sighting,
} from '../../core/attempts/sighting.ts';
import { own } from '../../core/base/objects.ts';
import { SECOND } from '../../core/base/time.ts';
import { isRunId, parseJobName } from '../../core/batch/ids.ts';
import { isYoung, planPoll, type Questions } from '../../core/loop/polling.ts';
import { planLooks } from '../../core/packs/looking.ts';
import { settlePacks } from '../../core/packs/settle.ts';
import type { Head } from '../../core/state/head.ts';
import type { Attempt, Live } from '../../core/state/item.ts';
import { canceledByName } from '../../core/state/orders.ts';
import { type Page, pageOf } from '../../core/state/page.ts';
import { liveJobs } from '../../core/state/page-jobs.ts';
import { sumTallies } from '../../core/state/totals.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { isUnreadable } from '../../ledger/unreadable.ts';
import type { Clock } from '../../support/clock.ts';
import { readJournals, tailsIn } from '../pages/packing.ts';
import { changeAttempts, changePage, readPage } from '../pages/pages.ts';
import { cancelUnrecorded, meterUnrecorded } from '../pages/unrecorded-jobs.ts';
import type { Services } from '../services.ts';
import { readSpec } from '../specs/revisions.ts';
import { knockIfAllFailed, type Share, sharesOf } from '../targets/sites.ts';
import { measure } from './measure.ts';
import { type Report, troubleIn } from './task.ts';

const CANCEL_FOR_MS = 5 * SECOND;
const MIN_CANCELS = 8;
const EVIDENCE_IN_FLIGHT = 16;
const SILENT_AFTER_MS = 5 * SECOND;

/** A listing that ignores its filter would go through the whole workspace. Past this, fetching by name is cheaper. */
const MAX_UNTAGGED = 500;

export async function observe(services: Services, head: Head, number: number): Promise<Report> {
  try {
    return await pollPage(services, head, number);
  } catch (error) {
    const named = canceledByName(head);
    if (!head.halt && named.size > 0) await cancelUnrecorded(services, head, [number], (item) => named.has(item));
    // A stage's jobs may count towards a budget of the whole batch.
    if (!head.halt && (head.policy.budget || isRunId(head.id)) && isUnreadable(error)) {
      return { spending: await meterUnrecorded(services, head, number), restMs: 0 };
    }
    if (!head.halt) throw error;
    // The head says that the batch is being ended, so its cancels need not wait for the page.
    const leftLive = await cancelUnrecorded(services, head, [number]);
    if (isUnreadable(error)) return { leftLive, restMs: 0 };
    throw error;
  }
}

async function pollPage(services: Services, head: Head, number: number): Promise<Report> {
  const { ledger, clock, random } = services;
  const home = await services.connect(head.workspace);
  const hinted = await takeHints(ledger, head, number);
  const before = await readPage(ledger, head, number);
  // Only a job that has just been fetched by name is surely still queued. Others may fill a capped target unseen.
  const isCapped = head.moves?.to.some((target) => capOn(head, target, services.caps));
  const toMove = new Set(isCapped ? [] : jobsToMove(before, head, clock.now()).map(({ attempt }) => attempt.job));
  const knocks: Knocks = {};
  const answers = ({ site }: Share): boolean => !own(head.silent, site) && !Object.hasOwn(knocks, site);
  const looks = await Promise.all(
    sharesOf(home, before)
      .filter(answers)
      .map(async (share) => {
        const look = await lookAt(services, head, share, new Set([...hinted, ...toMove]));
        Object.assign(knocks, await knockIfAllFailed(head, share, look.replies));
        return answers(share) ? look : [];
      }),
  ).then((each) => each.flat());
  const sightings = new Map(looks.flatMap(({ sightings }) => [...sightings]));
  const readings = new Map(looks.flatMap(({ journals }) => [...journals.readings]));

  const circumstances = circumstancesOf(head);
  let cancels = new Map<string, Workspace>();
  const page = await changeAttempts(services, head, number, (page) => {
    for (const live of liveJobs(page)) {
      const sighting = sightings.get(live.attempt.job);
      if (sighting) applySighting(live, sighting, circumstances);
      if (sighting?.kind === 'seen' && toMove.has(live.attempt.job) && isMovable(live)) {
        live.attempt.cancel = { why: 'move', sends: 0, nextAt: 0 };
      }
    }
    settlePacks(page, readings, circumstances, clock.now());
    if (page.packs) planLooks(page, head, clock.now());
    cancels = new Map();
    for (const { workspace, page: share } of sharesOf(home, page).filter(answers)) {
      const limit = Math.max(MIN_CANCELS, workspace.connection.pacers.writes.spare(CANCEL_FOR_MS));
      for (const job of claimCancels(liveJobs(share), limit, clock.now(), random)) cancels.set(job, workspace);
    }
  });
  await sendCancels(services, head, page, cancels);
  // A batch that is being ended takes its last readings, whatever comes of them.
  const shares = sharesOf(home, page).filter((share) => answers(share) || head.halt);
  const tails = tailsIn(readings);
  const unreadable = await Promise.all(
    shares.map((share) => measure(services, share.workspace, head, share.page, tails)),
  );

  const replies = looks.flatMap(({ replies }) => replies);
  // Resting for four times the refill leaves most of the read budget to others.
  const refillMs = Math.max(0, ...shares.map(({ workspace }) => workspace.connection.pacers.reads.refillMs));
  const isCutOff = replies.length > 0 && replies.every((reply) => reply.kind === 'failed' && cutsOff(reply));
  return {
    trouble:
      troubleIn(replies) ?? troubleIn(looks.flatMap(({ journals }) => journals.failures)) ?? unreadable.find(Boolean),
    restMs: head.look.visiting.includes(number) ? Math.round(4 * refillMs) : undefined,
    ...(isCutOff && { isCutOff }),
    ...(looks.some(({ isBlind }) => isBlind) && { isBlind: true }),
    ...(Object.keys(knocks).length > 0 && { knocks }),
  };
}

/** Asks one workspace about the page's jobs there: about all in a poll, and otherwise about those that are `hinted`. */
async function lookAt({ ledger, clock }: Services, head: Head, { workspace, page }: Share, hinted: Set<string>) {
  const isGlance = head.look.glance?.pages.includes(page.number);
  const ended = isGlance ? await glance(ledger, workspace, head, page) : [];
  for (const job of ended ?? []) hinted.add(job);
  const isPoll = head.look.visiting.includes(page.number);
  const live = liveJobs(page).filter(({ attempt }) => isPoll || hinted.has(attempt.job));
  const questions = planPoll(live, {
    ...circumstancesOf(head),
    liveJobs: sumTallies(head, (tally) => tally.live),
    hinted,
    now: clock.now(),
  });
  const { sightings, replies } = await ask(workspace, questions, clock);
  const journals = await readJournals(workspace, page, sightings);
  return { sightings, replies, journals, isBlind: isGlance && (!ended || troubleIn(replies) !== undefined) };
}

/** What Azure says against a cancel is stored with the attempt, so that a job that runs on has its reason beside it. */
async function sendCancels({ ledger }: Services, head: Head, page: Page, due: Map<string, Workspace>): Promise<void> {
  const refusals = new Map<string, string | undefined>();
  await Promise.all(
    [...due].map(async ([job, { jobs }]) => {
      const reply = await jobs.cancel(job);
      refusals.set(job, reply.kind === 'accepted' ? undefined : troubleInWords(asFailed(reply)));
    }),
  );
  const changed = (latest: Page): Live[] =>
    liveJobs(latest).filter(
      ({ attempt: { job, cancel } }) => refusals.has(job) && refusals.get(job) !== cancel?.refusal,
    );
  if (changed(page).length === 0) return;
  await changePage(ledger, head, page.number, (latest) => {
    for (const { attempt } of changed(latest)) if (attempt.cancel) attempt.cancel.refusal = refusals.get(attempt.job);
  });
}

/** The page's jobs that Run History shows as ended. Undefined if it does not answer. */
async function glance(ledger: Ledger, { history }: Workspace, head: Head, page: Page): Promise<string[] | undefined> {
  const { jobs, provenance } = await readSpec(ledger, head.id, head.revision);
  const byExperiment = new Map<string, string[]>();
  for (const { item, attempt } of liveJobs(page)) {
    const experiment = experimentOf(jobs[item.template], provenance, head);
    // An experiment for each item would take a request for each.
    if (attempt.status && !experiment.includes('${{'))
      byExperiment.set(experiment, [...(byExperiment.get(experiment) ?? []), attempt.job]);
  }
  const answers = await Promise.all([...byExperiment].map(([experiment, names]) => history.ended(experiment, names)));
  return answers.every((answer) => answer !== undefined) ? answers.flat() : undefined;
}

/** The hints are removed before the poll, so that an event that comes during it brings another. */
async function takeHints(ledger: Ledger, head: Head, page: number): Promise<Set<string>> {
  const hints = ledger.hints(head.id);
  const jobs = (await hints.list()).filter((job) => pageOf(parseJobName(job)?.item ?? 0) === page);
  await Promise.all(jobs.map((job) => hints.delete(job)));
  return new Set(jobs);
}

async function ask(
  { jobs, history }: Workspace,
  questions: Questions,
  clock: Clock,
): Promise<{ sightings: Map<string, Sighting>; replies: (Found | { kind: 'missing' } | Failed)[] }> {
  const sightings = new Map<string, Sighting>();
  const replies: (Found | { kind: 'missing' } | Failed)[] = [];
  const inTurn = pLimit(EVIDENCE_IN_FLIGHT);
  let isHistorySilent = false;

  // Once Run History has let a call time out, the rest of this poll does without it.
  const explain = async ({ name, definition }: Found): Promise<Evidence | undefined> => {
    if (isHistorySilent) return undefined;
    const askedAt = clock.now();
    const evidence = await history.evidence(name, definition.jobType === 'Pipeline');
    if (!evidence && clock.now() - askedAt >= SILENT_AFTER_MS) isHistorySilent = true;
    return evidence;
  };

  const note = async (attempt: Attempt, found: Found, by: 'name' | 'listing', at: number): Promise<void> => {
    const seen: Seen = { kind: 'seen', by, at, job: factsOf(found) };
    const isWanted = needsEvidence(attempt, seen.job.status) || hasRunUnwatched(attempt, seen);
    sightings.set(attempt.job, { ...seen, evidence: isWanted ? await inTurn(explain, found) : undefined });
  };

  const fetch = async (attempt: Attempt): Promise<void> => {
    const reply = await jobs.get(attempt.job);
    replies.push(reply);
    if (reply.kind === 'found') await note(attempt, reply, 'name', clock.now());
    if (reply.kind === 'missing') sightings.set(attempt.job, { kind: 'missing', at: clock.now() });
  };

  const list = async (tag: string, attempts: Attempt[]): Promise<void> => {
    const unseen = new Map(attempts.map((attempt) => [attempt.job, attempt]));
    const notes: Promise<void>[] = [];
    let untagged = 0;
    for await (const reply of jobs.list(tag)) {
      replies.push(reply);
      if (reply.kind === 'failed') unseen.clear();
      const attempt = reply.kind === 'found' && unseen.get(reply.name);
      if (attempt && unseen.delete(attempt.job)) notes.push(note(attempt, reply, 'listing', clock.now()));
      if (reply.kind === 'found' && reply.definition.tags?.[tag] === undefined) untagged++;
      if (unseen.size === 0 || untagged > MAX_UNTAGGED) break;
    }
    const omitted = [...unseen.values()].filter((attempt) => !isYoung(attempt, clock.now()));
    await Promise.all([...notes, ...omitted.map(fetch)]);
  };

  await Promise.all([...questions.fetch.map(fetch), ...[...questions.list].map(([tag, group]) => list(tag, group))]);
  return { sightings, replies };
}
