// Checks before spending: that what a batch names exists, and that its clusters and its quota are large enough.

import pLimit from 'p-limit';
import { Problem } from '../../core/base/problem.ts';
import { inSite, type Site } from '../../core/base/site.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { type Estimate, machineName } from '../../core/batch/prices.ts';
import { partsOf } from '../../core/batch/stages.ts';
import { targetName } from '../../core/batch/targets.ts';
import type { Connection } from '../transport/connection.ts';
import { type Checked, type Compute, checkAsset, checkCompute, lookUp } from './lookups.ts';
import { assetsOf, datastoresOf, demandsOf, tellingJobs } from './needs.ts';
import { checkQuota, estimateFor, type Machines, type Region, readRegion } from './quota.ts';

/**
 * The most assets that are looked up. A batch may name other data for every item, and beyond this many, a missing asset
 * costs its item one attempt.
 */
const MAX_LOOKUPS = 100;
const PARALLEL_CALLS = 8;

export interface Survey {
  computes: Compute[];
  /** The machines that the batch may use, each with Azure's estimate if it gives one. */
  machines: Map<string, Estimate | undefined>;
  /** By target: why it has no quota for the job. */
  lacking: Map<string, Problem>;
}

/**
 * Throws a Problem for the first thing that Azure says is missing or too small. What it will not say is let pass. It looks
 * in one of the batch's workspaces, at what the batch needs there. A target with no quota is left for `requireQuota`.
 */
export async function survey(batch: Batch, connection: Connection, site: Site): Promise<Survey> {
  if (batch.stages) {
    const found: Survey[] = [];
    for (const part of partsOf(batch)) found.push(await survey(part, connection, site));
    return joinSurveys(found);
  }
  const machines: Survey['machines'] = new Map();
  const largest = new Map<string, Machines>();
  const assets = new Map<string, string>();
  const nameOf = (machine: Partial<Machines>): string => inSite(site, machineName(machine));
  for (const { job, runsHere } of tellingJobs(batch, site)) {
    const demands = runsHere ? [...demandsOf(job)] : [];
    for (const demand of demands.length > 0 || !runsHere ? demands : [{}]) machines.set(nameOf(demand), undefined);
    for (const demand of demands) {
      if (demand.nodes > (largest.get(machineName(demand))?.nodes ?? 0)) largest.set(machineName(demand), demand);
    }
    for (const [url, reference] of [...assetsOf(job), ...datastoresOf(job)]) {
      // Data is always that of the batch's own workspace.
      if (/^\/(data|models|datastores)\//.test(url) ? !site : runsHere) assets.set(url, reference);
    }
    if (largest.size + assets.size >= MAX_LOOKUPS) break;
  }
  const limit = pLimit(PARALLEL_CALLS);
  const found = await limit.map(largest.values(), ({ cluster, nodes }) =>
    cluster ? checkCompute(connection, cluster, nodes) : undefined,
  );
  const computes = found.flatMap((compute) => compute ?? []);
  await limit.map(assets, ([url, reference]) => checkAsset(connection, url, reference)).finally(limit.clearQueue);
  const wanted = [...computes, ...[...largest.values()].filter(({ cluster }) => !cluster)];
  const region = await readRegion(connection, wanted, (url) => lookUp(connection, url));
  for (const each of wanted) machines.set(nameOf(each), estimateFor(region, each));
  const lacking = targetsWithoutQuota(batch, site, region, computes);
  const isShown = checkQuota(
    region,
    wanted.filter((each) => !lacking.has(nameOf(each))),
  );
  const describe = (compute: Checked): Compute => {
    const { name, vmSize, isSpot, minNodes, maxNodes, pastQuota } = compute;
    return {
      name: inSite(site, name),
      vmSize,
      isSpot,
      minNodes,
      maxNodes,
      pastQuota: isShown ? undefined : pastQuota,
      leftOut: lacking.get(nameOf(compute))?.message,
    };
  };
  return { computes: computes.map(describe), machines, lacking };
}

export function joinSurveys(found: Survey[]): Survey {
  const computes = new Map(found.flatMap(({ computes }) => computes).map((compute) => [compute.name, compute]));
  return {
    computes: [...computes.values()],
    machines: new Map(found.flatMap(({ machines }) => [...machines])),
    lacking: new Map(found.flatMap(({ lacking }) => [...lacking])),
  };
}

/** A target with no quota can be done without, unless that leaves a batch or a stage with none. */
export function requireQuota(batch: Batch, { lacking }: Survey): void {
  for (const { targets = [] } of partsOf(batch)) {
    const problems = targets.map((target) => lacking.get(targetName(target)));
    if (problems[0] && problems.every(Boolean)) throw problems[0];
  }
}

function targetsWithoutQuota(
  { targets = [] }: Batch,
  site: Site,
  region: Region,
  computes: Checked[],
): Survey['lacking'] {
  const lacking: Survey['lacking'] = new Map();
  for (const compute of computes) {
    const name = targetName({ workspace: site, compute: compute.name });
    try {
      if (targets.map(targetName).includes(name)) checkQuota(region, [compute]);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      lacking.set(name, error);
    }
  }
  return lacking;
}

/** Throws a Problem if a job could never start. False if Azure would not show the limits. */
export const fitsQuota = async (connection: Connection, wanted: Machines[]): Promise<boolean> =>
  checkQuota(await readRegion(connection, wanted, (url) => lookUp(connection, url)), wanted);
