// What Azure is sent for an attempt or a pack.

import { rerunBody } from '../../azureml/jobs/adoption.ts';
import { identityVariables, type JobProperties, jobBody } from '../../azureml/jobs/job-body.ts';
import { actsAsUser, identityTags, labelTags } from '../../azureml/jobs/jobs.ts';
import type { References } from '../../azureml/jobs/links.ts';
import { type ItemBody, packBody } from '../../azureml/packs/pack-body.ts';
import type { Failed } from '../../azureml/transport/reply.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { overridesOf } from '../../core/admission/targets.ts';
import { Problem } from '../../core/base/problem.ts';
import { HOME, type Site, siteOf } from '../../core/base/site.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { batchIdOf, jobName, shownNumber } from '../../core/batch/ids.ts';
import { otherSites } from '../../core/batch/targets.ts';
import { relocator } from '../../core/job/relocation.ts';
import { renderJob } from '../../core/job/render.ts';
import type { Head } from '../../core/state/head.ts';
import type { Failure, Item, Live } from '../../core/state/item.ts';
import { isPack, type Pack } from '../../core/state/pack.ts';
import type { Page } from '../../core/state/page.ts';
import { membersByPack } from '../../core/state/page-jobs.ts';
import type { Services } from '../services.ts';
import { readReferences } from '../targets/sites.ts';
import { readSpec } from './revisions.ts';
import { sourceOf } from './sources.ts';

export interface Refusal {
  kind: 'refused';
  failure: Failure;
}

export const invalid = (message: string): Refusal => ({ kind: 'refused', failure: { cause: 'invalid', message } });

interface Revision {
  spec: Batch;
  /** For each of its workspaces that is ready. */
  sites: Map<Site, { references: References; relocate?: ReturnType<typeof relocator> }>;
}

/** Makes the bodies of one task's jobs. An attempt's revision must have been loaded first. */
export class Bodies {
  readonly #services: Services;
  readonly #workspace: Workspace;
  readonly #head: Head;
  readonly #revisions = new Map<string, Revision>();

  constructor(services: Services, workspace: Workspace, head: Head) {
    this.#services = services;
    this.#workspace = workspace;
    this.#head = head;
  }

  async load(revision: string): Promise<void> {
    if (this.#revisions.has(revision)) return;
    const { ledger } = this.#services;
    const spec = await readSpec(ledger, this.#head.id, revision);
    const sites: Revision['sites'] = new Map();
    for (const site of [HOME, ...otherSites(spec)]) {
      const references = await readReferences(ledger, this.#head.id, revision, site);
      if (!site) sites.set(site, { references: references ?? {} });
      else if (references) sites.set(site, { references, relocate: relocator(references) });
    }
    this.#revisions.set(revision, { spec, sites });
  }

  /** Whether new attempts can be sent to a workspace. */
  isReady(site: Site): boolean {
    return this.#revisions.get(this.#head.revision)?.sites.has(site) ?? false;
  }

  /** The workspaces in which an item's next attempt can have its data. Undefined if that is all of them. */
  sitesFor(item: Item): Site[] | undefined {
    const { spec, sites } = this.#revisions.get(this.#head.revision) as Revision;
    const work = sites.size > 1 && sourceOf(this.#services.ledger, this.#head, spec).workOf(item);
    if (!work || 'rerun' in work) return undefined;
    const params = { ...(item.corrected ?? item.params), ...item.overrides?.params };
    const job = renderJob(work.job, params);
    const open = [...sites].filter(([, { relocate }]) => !(relocate && 'tie' in relocate(job, params)));
    return open.length < sites.size ? open.map(([site]) => site) : undefined;
  }

  /** The body of one of the page's live jobs, or why there is none. */
  async of(live: Live, page: Page): Promise<{ properties: object } | Refusal | Failed> {
    const { item } = live;
    try {
      if (isPack(item)) return { properties: this.#ofPack(item, page) };
      const work = this.#workOf(live);
      return 'rerun' in work ? await this.#ofRerun(live, work.rerun) : { properties: this.#ofItem(live) };
    } catch (error) {
      if (error instanceof Problem) return invalid(`${error.message} ${error.remedy}`);
      throw error;
    }
  }

  /** The job that a packed attempt would have had alone. Throws a Problem if there could be none. */
  ofMember(live: Live): ItemBody {
    return this.#ofItem(live) as JobProperties & ItemBody;
  }

  #ofItem(live: Live): JobProperties {
    const { item, attempt } = live;
    const { spec, sites } = this.#revisionOf(live);
    const work = this.#workOf(live);
    if ('rerun' in work) throw new Error('An adopted job is rerun from its own body');
    const overrides = overridesOf(attempt, spec);
    const site = siteOf(attempt.target);
    const { references, relocate } = sites.get(site) ?? {};
    if (!references) throw new Error(`The workspace ${site} was never made ready for revision ${attempt.revision}`);
    const atHome = {
      job: renderJob(work.job, item.params, overrides),
      params: { ...item.params, ...overrides?.params },
    };
    const there = relocate?.(atHome.job, atHome.params) ?? atHome;
    if ('tie' in there) {
      const message = `The job ${there.tie}, so it cannot run in ${site}.`;
      const remedy = 'Give the batch a target in its own workspace, and retry it.';
      throw new Problem('invalid', { code: 'tied_to_workspace', message, remedy });
    }
    return jobBody(there.job, {
      workspacePath: this.#workspace.at(site).connection.path,
      references,
      name: this.#nameOf(live),
      batch: this.#head,
      item: item.number,
      attempt: item.attempts.length,
      params: there.params,
      tags: this.#tagsOf(live),
      checkpoint: work.checkpoint,
      outdated: item.attempts.filter(({ params }) => params).length,
      secrets: spec.secrets,
      provenance: spec.provenance,
    });
  }

  #ofPack({ attempts: [{ job, tag }], rules }: Pack, page: Page): object {
    const members = (membersByPack(page).get(job) ?? []).map((live) => ({
      item: live.item.number,
      name: this.#nameOf(live),
      body: this.ofMember(live),
    }));
    return packBody(job, members, rules, tag ? { [tag]: '1' } : {});
  }

  async #ofRerun(live: Live, name: string): Promise<{ properties: object } | Refusal | Failed> {
    const { item, attempt } = live;
    const original = await this.#workspace.jobs.get(name);
    if (original.kind === 'failed') return original;
    if (original.kind === 'missing') return invalid(`The adopted job ${name} is gone.`);
    if (this.#services.isService && actsAsUser(JSON.stringify(original.definition))) {
      return invalid(`${name} has "user_identity", so it would run as the service. Adopt it without the service.`);
    }
    const properties = rerunBody(original, {
      name: attempt.job,
      workspacePath: this.#workspace.connection.path,
      tags: this.#tagsOf(live),
      variables: identityVariables(this.#head, item.number, item.attempts.length),
      overrides: overridesOf(attempt, this.#revisionOf(live).spec),
    });
    return { properties };
  }

  #nameOf({ item, attempt }: Live): string {
    return attempt.packed ? jobName(this.#head.id, item.number, item.attempts.length) : attempt.job;
  }

  #tagsOf({ item, attempt }: Live): Record<string, string> {
    const { id } = this.#head;
    return {
      ...identityTags(batchIdOf(id), shownNumber(id, item.number), item.attempts.length),
      ...labelTags(this.#head),
      ...(attempt.tag && { [attempt.tag]: '1' }),
    };
  }

  #revisionOf({ attempt }: Live): Revision {
    return this.#revisions.get(attempt.revision) as Revision;
  }

  #workOf(live: Live) {
    return sourceOf(this.#services.ledger, this.#head, this.#revisionOf(live).spec).workOf(live.item);
  }
}
