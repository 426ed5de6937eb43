// Gives items the earlier jobs that did the very same work, and says why the others must run.

import type { Site } from '../../core/base/site.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { isListed } from '../../core/batch/targets.ts';
import { assetsOf } from '../../core/job/assets.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import type { News } from '../../core/loop/news.ts';
import type { Head } from '../../core/state/head.ts';
import { type Attempt, type Item, workName } from '../../core/state/item.ts';
import { type NotReused, noteNotReused, type WhyNotReused } from '../../core/state/not-reused.ts';
import { countPages } from '../../core/state/page.ts';
import { changePage, newsOf, readPage, readStoredPages } from '../pages/pages.ts';
import type { Services } from '../services.ts';
import { type EarlierJob, earlierJobs } from './earlier-jobs.ts';
import { type Remains, remainsIn } from './remains.ts';
import { stamperOf, type Wanted } from './stamps.ts';
import { type Work, workOf } from './work.ts';

interface Reusable {
  /** Looks at the data of one page's items, and at what is left of the jobs that they could take over. */
  check(items: Item[]): Promise<void>;
  /** Gives each item that was last checked an earlier job, if there is one. Says whether any item now has one. */
  takeOver(items: Item[]): boolean;
  /** Why an item that was last checked has no job to take over. */
  whyNot(item: Item): WhyNotReused;
}

const isUnstarted = ({ state, undecided, attempts }: Item): boolean =>
  state === 'waiting' && !undecided && attempts.length === 0;

/** The files of an upload by release 0.1.0 or by `az ml` have no digests, so its stamp is only that of their addresses. */
const hasKnownData = ({ recorded, ofAddresses }: EarlierJob): boolean =>
  recorded !== undefined && recorded !== ofAddresses;

/** Runs before a batch's first slot is granted. Gives news of the pages that hold reused items, whoever stored them. */
export async function reuseJobs(
  services: Services,
  head: Head,
  spec: Batch,
): Promise<{ pages: News['pages']; notReused?: NotReused }> {
  const { ledger, clock } = services;
  const reusable = await findReusable(services, head, spec);
  if (!reusable) return { pages: [], ...(spec.reuse && head.total > 0 && { notReused: allNew(head) }) };
  const pages: News['pages'] = [];
  const notReused: NotReused = {};
  for (let page = 0; page < countPages(head.total); page++) {
    const { items } = await readPage(ledger, head, page);
    await reusable.check(items);
    const hasReused = reusable.takeOver(items);
    for (const item of items.filter(isUnstarted)) noteNotReused(notReused, reusable.whyNot(item), item.number);
    if (!hasReused) continue;
    await changePage(ledger, head, page, ({ items }) => reusable.takeOver(items));
    pages.push(...newsOf(await readStoredPages(ledger, head.id, [page]), head, clock.now()));
  }
  return { pages, notReused };
}

const allNew = ({ total }: Head): NotReused => ({
  new: { count: total, items: [0, 1, 2, 3, 4].slice(0, total) },
});

/** Gives nothing where there is neither a job to take over nor data to stamp, so that no page need be made. */
export async function findReusable(services: Services, head: Head, spec: Batch): Promise<Reusable | undefined> {
  if (!spec.reuse) return undefined;
  const { ledger } = services;
  const workspace = await services.connect(head.workspace);
  const { path } = workspace.connection;
  // These are read before any data is listed, so each of them had ended by then.
  const earlier = await earlierJobs(ledger, path, head, spec);
  const readsData = spec.jobs.some((job) => [...fileFieldsOf(job)].some(({ kind }) => kind === 'data'));
  if (earlier.size === 0 && !readsData) return undefined;
  const revision = { spec, references: (await ledger.references(head.id).read(head.revision)) ?? {} };
  const stamp = stamperOf(workspace.connection, ledger.stamps(head.id));
  const mayUse = (site: Site): boolean => isListed(site, head.workspace, services.workspaces);
  const askRemains = remainsIn(
    workspace,
    mayUse,
    ledger,
    head.stage && head.total === 1 ? spec.jobs.flatMap(assetsOf) : [],
  );
  const remains = new Map<string, Remains>();
  // Two items that are alike are meant as two runs, so each job goes to one item.
  const takers = new Map<string, number>();
  let wants = new Map<number, Wanted | WhyNotReused>();

  const withSameData = ({ fingerprint, stamps }: Wanted): EarlierJob[] =>
    (earlier.get(fingerprint) ?? []).filter(({ recorded, ofAddresses }) =>
      stamps.some((stamp) => stamp === recorded || stamp === ofAddresses),
    );

  function* matches(items: Item[]): Generator<[Item, Attempt]> {
    for (const { number, attempts } of items) if (attempts[0]?.reusedFrom) takers.set(workName(attempts[0]), number);
    for (const item of items.filter(isUnstarted)) {
      const wanted = wants.get(item.number);
      if (typeof wanted !== 'object') continue;
      const match = withSameData(wanted).find(
        ({ attempt }) =>
          (remains.get(workName(attempt)) ?? 'whole') === 'whole' &&
          (takers.get(workName(attempt)) ?? item.number) === item.number,
      );
      if (!match) continue;
      takers.set(workName(match.attempt), item.number);
      yield [item, match.attempt];
    }
  }

  return {
    async check(items) {
      const works: [Item, Work][] = [];
      wants = new Map();
      for (const item of items.filter(isUnstarted)) {
        const work = workOf(path, revision, item);
        if (typeof work === 'string') wants.set(item.number, work);
        else works.push([item, work]);
      }
      for (const [number, wanted] of await stamp(works)) wants.set(number, wanted);
      for (;;) {
        const unknown = [...matches(items)].flatMap(([, attempt]) => (remains.has(workName(attempt)) ? [] : attempt));
        if (unknown.length === 0) return;
        for (const [job, left] of await askRemains(unknown)) remains.set(job, left);
      }
    },
    takeOver(items) {
      for (const [item, { tag: _, ...attempt }] of matches(items)) {
        if (remains.get(workName(attempt)) !== 'whole') continue;
        item.attempts.push({ ...attempt, revision: head.revision });
        item.state = 'succeeded';
      }
      return items.some(({ attempts }) => attempts[0]?.reusedFrom);
    },
    whyNot({ number }) {
      const wanted = wants.get(number) ?? 'new';
      if (typeof wanted === 'string') return wanted;
      const [alike, same] = [earlier.get(wanted.fingerprint), withSameData(wanted)];
      if (alike && same.length === 0) return alike.some(hasKnownData) ? 'changed' : 'unrecorded';
      return same.map(({ attempt }) => remains.get(workName(attempt))).find((left) => left !== 'whole') ?? 'new';
    },
  };
}
