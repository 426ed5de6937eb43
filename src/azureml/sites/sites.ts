// Checks a batch, and settles what its names stand for, in each of its workspaces.

import { Problem } from '../../core/base/problem.ts';
import { HOME, type Site } from '../../core/base/site.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { partsOf } from '../../core/batch/stages.ts';
import { otherSites, runsAtHome } from '../../core/batch/targets.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import type { AzureJob } from '../../core/job/job.ts';
import { relocator } from '../../core/job/relocation.ts';
import { resolveReferences, tellingForms } from '../assets/references.ts';
import { checkStorageFor } from '../checks/access.ts';
import { joinSurveys, requireQuota, type Survey, survey } from '../checks/preflight.ts';
import type { References } from '../jobs/links.ts';
import type { Workspace } from '../workspace.ts';
import { findAddresses } from './addresses.ts';

/** The workspaces other than its own that one check of a batch deals with. One that stops answering is passed over. */
export class OtherSites {
  /** By site: why it was passed over. */
  readonly silent = new Map<Site, Problem>();
  readonly warnings = new Set<string>();
  readonly #home: Workspace;
  readonly #batch: Batch;
  readonly #sites: Site[];

  /** The batch's sites must have been settled. */
  constructor(home: Workspace, batch: Batch, sites = otherSites(batch)) {
    this.#home = home;
    this.#batch = batch;
    this.#sites = sites;
  }

  /** Does the work in each workspace that has answered so far. A mistake that it finds is thrown, with the workspace's name. */
  async each<T>(work: (workspace: Workspace, site: Site) => Promise<T>): Promise<Map<Site, T>> {
    const inOne = async (site: Site): Promise<[Site, T][]> => {
      try {
        return this.silent.has(site) ? [] : [[site, await work(this.#home.at(site), site)]];
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        const { kind, code, place, remedy } = error;
        if (code === 'no_workspace') {
          throw new Problem('invalid', {
            code,
            place: site,
            message: error.message,
            remedy: 'Check its name in "targets".',
          });
        }
        if (kind !== 'unavailable')
          throw new Problem(kind, { code, place, message: `In ${site}: ${error.message}`, remedy });
        this.silent.set(site, error);
        return [];
      }
    };
    const results = new Map((await Promise.all(this.#sites.map(inOne))).flat());
    const [trouble] = this.silent.values();
    const isEveryOne = this.silent.size === otherSites(this.#batch).length;
    if (trouble && isEveryOne && !partsOf(this.#batch).some(runsAtHome)) throw trouble;
    return results;
  }

  /** What `survey` finds in each of them. */
  async survey(): Promise<Survey[]> {
    const found = await this.each(async (workspace, site) => {
      await workspace.reach();
      return survey(this.#batch, workspace.connection, site);
    });
    return [...found.values()];
  }

  checkStorage(): Promise<unknown> {
    const { chunk, pack, stages } = this.#batch;
    return this.each(({ connection }) => checkStorageFor({ chunk, pack, stages }, connection));
  }

  /**
   * Gives each workspace's references, with its addresses among them. A version that only these workspaces know is added
   * to `atHome`, so that one record says what the revision runs.
   */
  async resolve(uploaded: Batch, atHome: References): Promise<Map<Site, References>> {
    if (this.#sites.length === 0) return new Map();
    if (!uploaded.stages) return this.#resolvePart(uploaded, atHome);
    // This is only a check, as it is at home.
    for (const part of partsOf(uploaded).filter((part) => otherSites(part).length > 0))
      await this.#resolvePart(part, await resolveReferences(part, this.#home.connection));
    return new Map();
  }

  async #resolvePart(batch: Batch, atHome: References): Promise<Map<Site, References>> {
    const [home, ties] = [this.#home.connection, new Map<Site, string>()];
    const resolved = await this.each(async ({ connection: there }, site) => {
      if (!otherSites(batch).includes(site)) return {};
      const forms = tellingForms(batch);
      const addresses = await findAddresses({ home, there }, batch, forms, atHome);
      const relocate = relocator(addresses);
      const relocated = forms.flatMap((form) => {
        const moved = relocate(form);
        if ('tie' in moved) ties.set(site, ties.get(site) ?? moved.tie);
        return 'job' in moved ? moved.job : [];
      });
      for (const warning of warningsFor(batch, site, relocated)) this.warnings.add(warning);
      const references = await resolveReferences(batch, there, relocated);
      agreeOnVersions(atHome, home.path, references, there.path);
      return { ...references, ...addresses };
    });
    // A workspace is made ready from what home has, so the silence may be home's.
    if (this.silent.size > 0) await this.#home.reach();
    const untied = otherSites(batch).filter((site) => !ties.has(site));
    const job = batch.stage ? `A job of the stage ${batch.stage.name}` : 'A job';
    for (const [site, tie] of ties) {
      if (runsAtHome(batch) || untied.some((other) => !this.silent.has(other))) {
        this.warnings.add(`${job} ${tie}. Such items are kept out of ${site}.`);
        continue;
      }
      // Only a workspace that does not answer might still take the job.
      if (untied[0]) throw this.silent.get(untied[0]);
      const message = `${job} ${tie}, so it can run only in the batch's own workspace. It has no target there.`;
      const remedy = 'Add a target with no "workspace", or make that workspace the batch\'s own, with --workspace.';
      throw new Problem('invalid', { code: 'tied_to_workspace', place: 'targets', message, remedy });
    }
    return resolved;
  }
}

/** Surveys a batch at home and in its other workspaces. Throws a Problem if no target has quota. */
export async function surveyAll(batch: Batch, home: Workspace, others: OtherSites): Promise<Survey> {
  const found = joinSurveys([await survey(batch, home.connection, HOME), ...(await others.survey())]);
  requireQuota(batch, found);
  return found;
}

const LATEST = /\/versions\/<latest>$/;

function agreeOnVersions(atHome: References, homePath: string, there: References, path: string): void {
  for (const [placeholder, id] of Object.entries(there).filter(([key]) => LATEST.test(key))) {
    const key = homePath + placeholder.slice(path.length);
    const [name, version] = [placeholder.split('/').at(-3), id.split('/').at(-1)];
    atHome[key] ??= key.replace(LATEST, `/versions/${version}`);
    const agreed = atHome[key].split('/').at(-1);
    if (agreed === version) continue;
    throw new Problem('invalid', {
      code: 'versions_differ',
      place: `azureml:${name}@latest`,
      message: `The latest version of ${name} is ${version}, and in another of the batch's workspaces it is ${agreed}.`,
      remedy: `Name a version that they all have, as azureml:${name}:VERSION, or use a registry's.`,
    });
  }
}

/** A label other than `latest` is resolved by Azure for each job, and no call shows what it stands for. */
const LABELED = /^azureml:(?!AzureML-)[^/@]+@(?!latest$)/;

function* warningsFor(batch: Batch, site: Site, relocated: AzureJob[]): Generator<string> {
  for (const { kind, holder, key } of relocated.flatMap((job) => [...fileFieldsOf(job)])) {
    const name = String(holder[key]);
    const [storage] = (kind === 'data' && /^(wasbs|abfss):\/\/[^/]+/.exec(name)) || [];
    if (storage)
      yield `Jobs in ${site} read data at ${storage}. Their identity needs the role Storage Blob Data Reader there.`;
    if (LABELED.test(name)) yield `${name} may stand for another version in ${site}. Name a version to be sure.`;
  }
  if ((batch.then ?? batch.stage) && relocated.some(({ outputs = {} }) => Object.keys(outputs).length > 0)) {
    yield `What jobs write in ${site} is given to later jobs by its storage address, as wasbs://CONTAINER@ACCOUNT….`;
  }
}
