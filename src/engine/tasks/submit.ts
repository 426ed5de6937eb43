// Record an attempt, then PUT it until Azure answers. That order is what makes one job of each attempt.

import { batchOf, type Found, factsOf, isNameTaken } from '../../azureml/jobs/jobs.ts';
import { type Failed, failed, mayLand, type Refused } from '../../azureml/transport/reply.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { spendGrant } from '../../core/admission/grants.ts';
import { type Knocks, noteKnocks } from '../../core/admission/silence.ts';
import { circumstancesOf } from '../../core/attempts/retry-policy.ts';
import { type Answer, applyAnswer } from '../../core/attempts/sighting.ts';
import { own, sum } from '../../core/base/objects.ts';
import { HOME, type Site, siteOf } from '../../core/base/site.ts';
import { MINUTE, SECOND } from '../../core/base/time.ts';
import { batchIdOf } from '../../core/batch/ids.ts';
import { targetName } from '../../core/batch/targets.ts';
import { settlePacks } from '../../core/packs/settle.ts';
import type { Head } from '../../core/state/head.ts';
import type { Item, Live } from '../../core/state/item.ts';
import type { Page } from '../../core/state/page.ts';
import { liveJobs } from '../../core/state/page-jobs.ts';
import { checkpointSites, choiceOf, isSpread } from '../../core/state/targets.ts';
import { planPacks, withOutputsAt } from '../pages/packing.ts';
import { changeAttempts, changePage } from '../pages/pages.ts';
import type { Services } from '../services.ts';
import { Bodies, invalid, type Refusal } from '../specs/bodies.ts';
import { type Bounds, place, regainSeat } from '../targets/seating.ts';
import { knockIfAllFailed, type Share, sharesOf } from '../targets/sites.ts';
import { type Report, troubleIn } from './task.ts';

/** An attempt, once recorded, must become a job even if its batch is canceled. So few are recorded ahead of time. */
const SUBMIT_FOR_MS = 3 * SECOND;
const MIN_PUTS = 8;

/** An activity that stalls for longer sends nothing: by then its attempts may have been settled, or even deleted. */
const SEND_WINDOW_MS = MINUTE;

/** A name that stays taken with no job behind it is that of a deleted one. These tries take a quarter of an hour. */
const MAX_TAKEN_TRIES = 25;

type Result = Found | Failed | Refusal;

export async function submit(services: Services, head: Head, number: number): Promise<Report> {
  const { clock, random } = services;
  const notAfter = clock.now() + SEND_WINDOW_MS;
  const home = await services.connect(head.workspace);
  const rooms = new Map<Site, number>();
  const roomIn = (site: Site): number => {
    rooms.set(site, rooms.get(site) ?? Math.max(MIN_PUTS, home.at(site).connection.pacers.writes.spare(SUBMIT_FOR_MS)));
    return rooms.get(site) ?? 0;
  };
  const bodies = new Bodies(services, home, head);
  const { page, knocks } = await record(services, head, number, bodies, roomIn);

  const answers = new Map<string, Answer>();
  const send = async (share: Share): Promise<Result[]> => {
    const due = liveJobs(share.page).filter(({ attempt }) => attempt.resend && attempt.resend.at <= clock.now());
    const silence = own(head.silent, share.site);
    if (silence) {
      const putOff = {
        kind: 'unanswered',
        at: clock.now(),
        mayLand: false,
        retryAfterMs: silence.knockAt - clock.now(),
      } as const;
      for (const { attempt } of due) answers.set(attempt.job, putOff);
      return [];
    }
    for (const { attempt } of due) await bodies.load(attempt.revision);
    const results = await Promise.all(
      due.slice(0, roomIn(share.site)).map(async (live) => {
        const body = (await regainSeat(services, head, live.attempt))
          ? await bodies.of(live, page)
          : failed('throttled', `A free slot on ${live.attempt.target}`);
        const result = 'properties' in body ? await put(share.workspace, head, live, body.properties, notAfter) : body;
        answers.set(live.attempt.job, toAnswer(result, clock.now()));
        return result;
      }),
    );
    Object.assign(knocks, await knockIfAllFailed(head, share, results));
    return Object.hasOwn(knocks, share.site) ? [] : results;
  };
  const results = (await Promise.all(sharesOf(home, page).map(send))).flat();

  if (answers.size > 0) {
    await changeAttempts(services, head, number, (page) => {
      const circumstances = circumstancesOf(head);
      for (const live of liveJobs(page)) {
        const answer = answers.get(live.attempt.job);
        if (answer) applyAnswer(live, answer, circumstances, random);
      }
      settlePacks(page, new Map(), circumstances, clock.now());
    });
  }
  return { trouble: troubleIn(results), ...(Object.keys(knocks).length > 0 && { knocks }) };
}

/** Spends the page's grant, if it has one. A workspace that is not ready counts as silent, so that a knock makes it ready. */
async function record(
  services: Services,
  head: Head,
  number: number,
  bodies: Bodies,
  roomIn: Bounds['roomIn'],
): Promise<{ page: Page; knocks: Knocks }> {
  const { ledger, clock } = services;
  const [granted, choice] = [head.grants[number], choiceOf(head)];
  const sites = [...new Set((choice?.all ?? head.policy.targets?.map(targetName) ?? []).map(siteOf))];
  if (granted && isSpread(head)) await bodies.load(head.revision);
  const unready = sites.filter((site) => granted && site && !bodies.isReady(site) && !own(head.silent, site));
  const knocks = Object.fromEntries(unready.map((site) => [site, 'It is being made ready.']));
  const informed = { ...head, look: { ...head.look } };
  noteKnocks(informed, knocks, clock.now());

  const sitesFor = (item: Item): Site[] | undefined =>
    isSpread(head) ? ((choice && checkpointSites(item, choice)) ?? bodies.sitesFor(item)) : undefined;
  const grant = granted && { ...granted, slots: Math.min(granted.slots, sum(sites, roomIn) || roomIn(HOME)) };
  const planned = grant && (await planPacks(services, head, number, grant, bodies, sitesFor));
  const placement = grant && (await place(services, informed, number, grant, { sitesFor, roomIn }, planned));
  const packs = planned?.map((pack) => withOutputsAt(placement?.seats.get(pack.job)?.target, pack, bodies, head));
  const page = await changePage(ledger, head, number, (page) => {
    if (grant) spendGrant(page, head, grant, clock.now(), { placement, packs });
  });
  return { page, knocks };
}

async function put(workspace: Workspace, head: Head, live: Live, body: object, notAfter: number): Promise<Result> {
  const { job, resend, cancel } = live.attempt;
  const failures = resend?.failures ?? 0;
  const reply = await workspace.jobs.put(job, body, failures, notAfter);
  // A job that is no longer wanted, or can go elsewhere, need not wait for quota, unless an earlier PUT may yet land.
  const isUnwanted = (cancel ?? choiceOf(head)) && notAfter - (resend?.doubtAt ?? 0) > 3 * SEND_WINDOW_MS;
  if (reply.kind === 'failed' && !(isUnwanted && reply.why === 'quota')) return reply;

  // An earlier PUT may have landed unseen, and Azure may refuse the very same body the second time.
  const found = reply.kind === 'found' ? reply : await workspace.jobs.get(job);
  if (found.kind === 'failed') return found;
  if (found.kind === 'missing' && reply.kind === 'refused' && isNameTaken(reply) && failures < MAX_TAKEN_TRIES) {
    return failed('server', `Azure has the job ${job}, and does not show it yet`);
  }
  if (found.kind === 'missing' && reply.kind === 'failed' && !cancel) {
    return { kind: 'refused', failure: { cause: 'infrastructure', quota: true, message: reply.message } };
  }
  if (found.kind === 'missing') return refusal(reply as Refused | Failed);
  if (batchOf(found) === batchIdOf(head.id)) return found;
  return { kind: 'refused', failure: { cause: 'infrastructure', message: `Someone else's job has the name ${job}.` } };
}

const refusal = ({ kind, message }: Refused | Failed): Refusal =>
  kind === 'failed' ? { kind: 'refused', failure: { cause: 'canceled', message } } : invalid(message);

function toAnswer(result: Result, at: number): Answer {
  switch (result.kind) {
    case 'found':
      return { kind: 'seen', by: 'name', at, job: factsOf(result) };
    case 'refused':
      return { kind: 'refused', at, failure: result.failure };
    case 'failed':
      return { kind: 'unanswered', at, mayLand: mayLand(result), retryAfterMs: result.retryAfterMs };
  }
}
