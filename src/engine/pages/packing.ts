// What `submit` and `observe` do for packs. `core/packs/` decides, and `azureml/packs/` knows the job and its journal.

import pLimit from 'p-limit';
import { readJournal } from '../../azureml/packs/journals.ts';
import { type ItemBody, kindOf, outputsOf } from '../../azureml/packs/pack-body.ts';
import { isFailed } from '../../azureml/transport/data-planes.ts';
import type { Failed } from '../../azureml/transport/reply.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { type PlannedPack, readyItems, recordAttempt } from '../../core/admission/grants.ts';
import type { Sighting } from '../../core/attempts/sighting.ts';
import { type Site, siteOf } from '../../core/base/site.ts';
import { Grouping } from '../../core/packs/grouping.ts';
import { mayHaveRun } from '../../core/packs/looking.ts';
import { ITEM_LOG, type Tail } from '../../core/packs/protocol.ts';
import type { JournalReading } from '../../core/packs/settle.ts';
import { sizePacks } from '../../core/packs/sizing.ts';
import { measuresOf } from '../../core/results/reading.ts';
import type { Grant, Head } from '../../core/state/head.ts';
import { type Item, isTerminal, workName } from '../../core/state/item.ts';
import type { Page } from '../../core/state/page.ts';
import { membersByPack, packName, parsePackName } from '../../core/state/page-jobs.ts';
import { DEFAULT_TARGET, type Target } from '../../core/state/target.ts';
import type { Services } from '../services.ts';
import type { Bodies } from '../specs/bodies.ts';
import { readPage } from './pages.ts';

const JOURNALS_IN_FLIGHT = 16;

/** The packs that a grant would make of the page's ready items. Undefined if the batch has no `pack`. */
export async function planPacks(
  { ledger, clock }: Services,
  head: Head,
  number: number,
  grant: Grant,
  bodies: Bodies,
  sitesFor: (item: Item) => Site[] | undefined,
): Promise<PlannedPack[] | undefined> {
  const settings = head.policy.pack;
  if (!settings) return undefined;
  await bodies.load(head.revision);
  const page = await readPage(ledger, head, number);
  const now = clock.now();
  const { items: _, ...given } = settings;
  const { items: size, beginWithinMs } = sizePacks(head, settings);
  const measures = head.steering ? measuresOf(head.steering.metric) : [];
  const rules = {
    ...given,
    mlflow: given.mlflow || measures.some(({ regex }) => regex === undefined) || undefined,
    measured: [...new Set(measures.flatMap(({ regex, file }) => (regex === undefined ? [] : (file ?? ITEM_LOG))))],
    beginWithinMs,
  };
  const grouping = new Grouping<PlannedPack['members'][number]>(grant.slots, size);
  for (const item of page.grant < grant.number ? readyItems(page, now) : []) {
    if (grouping.isFull) break;
    const body = trialBody(bodies, head, item, DEFAULT_TARGET);
    grouping.add({ item, outputs: body && outputsOf(body) }, body && kindOf(body) + (sitesFor(item) ?? ''));
  }
  const last = parsePackName(page.packs?.at(-1)?.attempts[0].job ?? '')?.number ?? 0;
  return grouping.packs.map((members, at) => ({ job: packName(head.id, page.number, last + at + 1), rules, members }));
}

/** Another workspace has its own place for outputs. */
export function withOutputsAt(target: Target | undefined, pack: PlannedPack, bodies: Bodies, head: Head): PlannedPack {
  if (!target || !siteOf(target)) return pack;
  const members = pack.members.map(({ item }) => {
    const body = trialBody(bodies, head, item, target);
    return { item, outputs: body && outputsOf(body) };
  });
  return { ...pack, members };
}

/** The attempt is tried out on a copy, since it can be recorded only once its pack is known. */
function trialBody(bodies: Bodies, head: Head, item: Item, target: Target): ItemBody | undefined {
  const copy = { ...item, attempts: item.attempts.map((attempt) => ({ ...attempt })) };
  const attempt = recordAttempt(copy, head, { job: '', target, recordedAt: 0, packed: { item: item.number } });
  try {
    return bodies.ofMember({ item: copy, attempt });
  } catch {
    // Its PUT will meet the same mistake, and report it.
    return undefined;
  }
}

export interface Journals {
  /** By job name. */
  readings: Map<string, JournalReading>;
  failures: Failed[];
}

/** Call it after asking Azure about the jobs, since only a reading that follows a job's end can be its last. */
export async function readJournals(
  { files }: Workspace,
  page: Page,
  sightings: Map<string, Sighting>,
): Promise<Journals> {
  const journals: Journals = { readings: new Map(), failures: [] };
  const members = membersByPack(page);
  await pLimit(JOURNALS_IN_FLIGHT).map(page.packs ?? [], async ({ attempts: [attempt], readTo = 0 }) => {
    const sighting = sightings.get(attempt.job);
    const status = sighting?.kind === 'seen' ? sighting.job.status : attempt.status;
    const hasEnded = attempt.end !== undefined || isTerminal(status);
    // Once storage has failed us, the rest of this poll does without it.
    if (!members.has(attempt.job) || !(hasEnded || mayHaveRun(attempt, status)) || journals.failures.length > 0) return;
    const reading = await readJournal(files, attempt.job, readTo, hasEnded);
    if (isFailed(reading)) journals.failures.push(reading);
    else journals.readings.set(attempt.job, reading);
  });
  return journals;
}

/** The ends of files that came with the reports, by `workName` and then by path. */
export function tailsIn(readings: Journals['readings']): Map<string, Record<string, Tail | null>> {
  const tails = [...readings].flatMap(([job, { reports }]) =>
    reports.flatMap((report) =>
      report.event === 'ended' && report.tails ? [[workName({ job, packed: report }), report.tails] as const] : [],
    ),
  );
  return new Map(tails);
}
