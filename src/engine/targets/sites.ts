// A batch's workspaces, as its tasks meet them: making each ready, and asking whether it answers.

import { resolveReferences } from '../../azureml/assets/references.ts';
import { joinSurveys, type Survey } from '../../azureml/checks/preflight.ts';
import type { References } from '../../azureml/jobs/links.ts';
import { OtherSites } from '../../azureml/sites/sites.ts';
import { type Failed, troubleInWords } from '../../azureml/transport/reply.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { leftOut } from '../../core/admission/health.ts';
import type { Knocks } from '../../core/admission/silence.ts';
import { own } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import { HOME, type Site, siteOf } from '../../core/base/site.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { targetName } from '../../core/batch/targets.ts';
import { halt } from '../../core/loop/control.ts';
import type { Head } from '../../core/state/head.ts';
import type { Item } from '../../core/state/item.ts';
import type { Page } from '../../core/state/page.ts';
import type { Health } from '../../core/state/target.ts';
import { isSpread } from '../../core/state/targets.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { digest } from '../../support/digest.ts';
import type { Services } from '../services.ts';
import { readWholeSpec } from '../specs/revisions.ts';
import { writeChunks } from '../specs/rows.ts';
import { priceBatch } from './pricing.ts';

/** A workspace is ready for a revision once it has this record, and gets no job of that revision before. */
const recordOf = (revision: string, site: Site): string =>
  site ? `${revision}-${digest(site).slice(0, 8)}` : revision;

export const readReferences = (
  ledger: Ledger,
  batch: string,
  revision: string,
  site: Site,
): Promise<References | undefined> => ledger.references(batch).read(recordOf(revision, site));

/** Resolves a spec in all of its workspaces that answer. Gives the references at home, and a way to store them all. */
export async function resolveEverywhere(spec: Batch, home: Workspace, others: OtherSites, known?: References) {
  const atHome = known ?? (await resolveReferences(spec, home.connection));
  const abroad = await others.resolve(spec, atHome);
  const store = async (ledger: Ledger, batch: string, revision: string): Promise<void> => {
    await others.each(async ({ connection }) => writeChunks(connection, batch, spec));
    for (const [site, references] of [[HOME, atHome] as const, ...abroad]) {
      if (!others.silent.has(site)) await ledger.references(batch).create(recordOf(revision, site), references);
    }
  };
  return { atHome, store };
}

export const healthFrom = ({ lacking }: Survey, now: number): Record<string, Health> =>
  Object.fromEntries([...lacking].map(([target, { message }]) => [target, leftOut(message, now)]));

export const knocksFrom = ({ silent }: OtherSites): Knocks =>
  Object.fromEntries(
    [...silent].map(([site, { message, remedy }]) => [site, `${message.replace(/[.\s]*$/, '.')} ${remedy}`]),
  );

/** Knocks at each silent workspace whose time has come. One that answers is made ready, if it never was. */
export async function knockAtSilent(services: Services, head: Head): Promise<Knocks> {
  const home = await services.connect(head.workspace);
  const due = Object.entries(head.silent ?? {}).filter(([, { knockAt }]) => knockAt <= services.clock.now());
  const knock = async (site: Site): Promise<string | null> => {
    const trouble = await home.at(site).knock();
    if (trouble) return troubleInWords(trouble);
    const isWanted = !head.halt && head.policy.targets?.some(({ workspace }) => workspace === site);
    const isReady = !isWanted || (await readReferences(services.ledger, head.id, head.revision, site));
    return isReady ? null : makeReady(services, head, home, site);
  };
  return Object.fromEntries(await Promise.all(due.map(async ([site]) => [site, await knock(site)])));
}

/** Gives why it cannot be done now. A mistake that would have refused the batch at its start only leaves out this workspace. */
async function makeReady(services: Services, head: Head, home: Workspace, site: Site): Promise<string | null> {
  const { ledger, clock } = services;
  const spec = await readWholeSpec(ledger, head.id, head.revision);
  const others = new OtherSites(home, spec, [site]);
  const change = (apply: (latest: Head) => Record<string, Health>): Promise<unknown> =>
    ledger.heads.update(head.id, (latest) => {
      if (!latest || latest.end || latest.revision !== head.revision) return undefined;
      const health = { ...latest.health, ...apply(latest) };
      const faults = (latest.policy.targets ?? []).map((target) => own(health, targetName(target)));
      if (!latest.halt && faults.every((each) => each?.isLeftOut))
        halt(latest, { reason: `No target can be used. ${faults.at(-1)?.fault?.reason}`, verdict: 'failed' });
      return { ...latest, health };
    });
  try {
    const found = joinSurveys(await others.survey());
    priceBatch(services, head, spec, found);
    await others.checkStorage();
    const { store } = await resolveEverywhere(
      spec,
      home,
      others,
      await readReferences(ledger, head.id, head.revision, HOME),
    );
    await change((latest) => {
      latest.pricing = priceBatch(services, latest, spec, found);
      if (others.warnings.size > 0) latest.warnings = [...new Set([...(latest.warnings ?? []), ...others.warnings])];
      return healthFrom(found, clock.now());
    });
    await store(ledger, head.id, head.revision);
    return own(knocksFrom(others), site) ?? null;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const reason = `${error.message} ${error.remedy}`;
    if (error.kind === 'unavailable') return reason;
    const names = (head.policy.targets ?? []).map(targetName).filter((name) => siteOf(name) === site);
    await change(() => Object.fromEntries(names.map((name) => [name, leftOut(reason, clock.now())])));
    return null;
  }
}

/** One workspace's share of a page: the items and packs whose last attempt is there. */
export interface Share {
  site: Site;
  workspace: Workspace;
  page: Page;
}

export function sharesOf(home: Workspace, page: Page): Share[] {
  const siteOfItem = ({ attempts }: Item): Site => siteOf(attempts.at(-1)?.target ?? '');
  const sites = new Set([HOME, ...[...page.items, ...(page.packs ?? [])].map(siteOfItem)]);
  return [...sites].map((site) => {
    const isThere = (item: Item): boolean => siteOfItem(item) === site;
    const share =
      sites.size === 1 ? page : { ...page, items: page.items.filter(isThere), packs: page.packs?.filter(isThere) };
    return { site, workspace: home.at(site), page: share };
  });
}

/**
 * If every request to one of several workspaces failed, a knock tells whether that workspace is down. Only then is it
 * spared requests: a fault of one route must not keep cancels from going out by another.
 */
export async function knockIfAllFailed(
  head: Head,
  { site, workspace }: Omit<Share, 'page'>,
  replies: ({ kind: 'found' | 'missing' | 'refused' } | Failed)[],
): Promise<Knocks> {
  const isInDoubt = replies.length > 0 && replies.every(({ kind }) => kind === 'failed') && (site || isSpread(head));
  const trouble = isInDoubt && (await workspace.knock());
  return trouble ? { [site]: troubleInWords(trouble) } : {};
}
