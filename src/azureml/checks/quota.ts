// Whether the quota can ever hold a job. Cores that are merely in use are no obstacle, so only the limits count.
import { z } from 'zod';
import { Problem } from '../../core/base/problem.ts';
import type { Estimate } from '../../core/batch/prices.ts';
import type { Connection } from '../transport/connection.ts';
import type { Reply } from '../transport/reply.ts';

/** The machines that one job needs at once. */
export interface Machines {
  /** The cluster's name. Absent for serverless compute. */
  cluster?: string | undefined;
  vmSize?: string | undefined;
  isSpot?: boolean | undefined;
  nodes: number;
  /** A quota too small for these machines, in cores, that the cluster met when it last failed to grow. */
  pastQuota?: number | undefined;
  /** The cluster wants more nodes now, and has given up on getting them. */
  isStunted?: boolean | undefined;
}

/** The schema of one of Azure's lists. A row of a strange shape is left out, and the rest still count. */
const listOf = <T>(row: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .object({ value: z.array(z.unknown()) })
    .transform(({ value }) => value.flatMap((each) => row.safeParse(each).data ?? []));

const usage = z.object({
  id: z.string().nullish(),
  type: z.string().nullish(),
  name: z.object({ value: z.string() }),
  limit: z.number(),
});
const prices = z.object({
  billingCurrency: z.string(),
  unitOfMeasure: z.literal('OneHour'),
  values: z.array(z.object({ retailPrice: z.number(), osType: z.string(), vmTier: z.string() })),
});
const size = z.object({
  name: z.string(),
  family: z.string(),
  vCPUs: z.number(),
  estimatedVMPrices: prices.optional().catch(undefined),
});

type Usage = z.infer<typeof usage>;

const ASK_FOR_MORE =
  'Choose another size or fewer nodes, or ask for quota: https://learn.microsoft.com/azure/machine-learning/how-to-manage-quotas';

/** The quotas and the sizes of a workspace's region. */
export interface Region {
  usages: Usage[];
  sizes: z.infer<typeof size>[];
}

/** Either list may be empty: they lie outside the workspace, where the AzureML Data Scientist role may not look. */
export async function readRegion(
  connection: Connection,
  wanted: Machines[],
  lookUp: (url: string) => Promise<Reply>,
): Promise<Region> {
  const read = async <T>(url: string, schema: z.ZodType<T>): Promise<T | undefined> => {
    const reply = await lookUp(url);
    return reply.kind === 'accepted' ? schema.safeParse(reply.body).data : undefined;
  };
  const region = wanted.some(({ vmSize }) => vmSize) && (await read('', z.object({ location: z.string() })))?.location;
  const subscription = connection.path.split('/').slice(0, 3).join('/');
  const base = `${connection.endpoint.origin}${subscription}/providers/Microsoft.MachineLearningServices/locations`;
  const list = async <T>(name: string, row: z.ZodType<T>): Promise<T[]> =>
    (region && (await read(`${base}/${encodeURIComponent(region)}/${name}?api-version=2024-10-01`, listOf(row)))) || [];
  const usages = (await list('usages', usage)).filter((row) => bindsWorkspace(row, connection.path));
  return { usages, sizes: await list('vmSizes', size) };
}

/**
 * Azure's list price for one such node with Linux
 * (https://learn.microsoft.com/rest/api/azureml/virtual-machine-sizes/list). A price of 0 means that it has none.
 */
export function estimateFor({ sizes }: Region, { vmSize = '', isSpot }: Machines): Estimate | undefined {
  const listed = sizes.find(({ name }) => plain(name) === plain(vmSize))?.estimatedVMPrices;
  const tiers = isSpot ? /^(spot|lowpriority)$/i : /^standard$/i;
  const found = listed?.values.filter(({ osType, vmTier }) => /^linux$/i.test(osType) && tiers.test(vmTier)) ?? [];
  const price = Math.max(0, ...found.map(({ retailPrice }) => retailPrice));
  return listed && price > 0 ? { price, currency: listed.billingCurrency } : undefined;
}

/** Throws a Problem for the first machines that no quota can hold. Says whether Azure showed the limits of them all. */
export function checkQuota({ usages, sizes }: Region, wanted: Machines[]): boolean {
  let isAllShown = true;
  for (const machines of wanted) {
    const { family, vCPUs } = sizes.find(({ name }) => plain(name) === plain(machines.vmSize ?? '')) ?? {};
    const rows = usages.filter((row) => isSpotRow(row) === Boolean(machines.isSpot));
    const ofFamily = rows.filter((row) => family && plain(row.name.value) === plain(family));
    const ofRegion = rows.filter(({ name }) => /^total.*(dedicated|low.?priority)/i.test(name.value));
    // A limit of -1 means that there is no limit.
    for (const { limit, name } of [...ofFamily, ...ofRegion]) {
      if (limit >= 0) refuseBelow(limit, machines, vCPUs, `The quota "${name.value}" is`, ASK_FOR_MORE);
    }
    // A cluster's error may be older than the present limits, so it counts only where those are hidden and it still bites.
    if (ofFamily.length > 0 || (machines.isSpot && ofRegion.length > 0)) continue;
    isAllShown = false;
    if (machines.pastQuota === undefined || !machines.isStunted) continue;
    const ifRaised = `If it has been raised since, let the cluster start a node: az ml compute update --name ${machines.cluster} --min-instances 1`;
    const said = 'When it last tried to grow, its quota was';
    refuseBelow(machines.pastQuota, machines, vCPUs, said, `${ASK_FOR_MORE}\n${ifRaised}`);
  }
  return isAllShown;
}

/** The limit that a cluster's error names, if it would not hold these nodes even at one core each. */
export function tooSmallQuotaIn(error: string, nodes: number): number | undefined {
  const [, limit] = /quota.*?maximum allowed:? (\d+)/is.exec(error) ?? /vCPU quota of (\d+)/i.exec(error) ?? [];
  return Number(limit) < nodes ? Number(limit) : undefined;
}

/** Throws a Problem if the machines need more cores than `limit`. A machine of an unknown size counts as one core. */
function refuseBelow(limit: number, machines: Machines, vCPUs: number | undefined, said: string, remedy: string): void {
  const { cluster, vmSize, nodes } = machines;
  if (nodes * (vCPUs ?? 1) <= limit) return;
  const what = [`${nodes} node${nodes > 1 ? 's' : ''}`, vmSize && `of ${vmSize}`, vCPUs && `(${nodes * vCPUs} cores)`];
  const where = cluster ? `on the cluster ${cluster}` : 'on serverless compute';
  const message = `A job needs ${what.filter(Boolean).join(' ')} ${where}. ${said} ${limit} cores, so it could never start.`;
  throw new Problem('invalid', { code: 'no_quota', place: cluster && `azureml:${cluster}`, message, remedy });
}

/**
 * Whether a row of usage applies to our workspace. The list also has rows for each cluster, and for the subscription's
 * other workspaces.
 */
function bindsWorkspace({ id }: Usage, workspacePath: string): boolean {
  const scope = id?.toLowerCase().split('/usages')[0] ?? '';
  return !scope.includes('/workspaces/') || scope === workspacePath.toLowerCase();
}

const isSpotRow = ({ type, name }: Usage): boolean => /low.?priority/i.test(`${type} ${name.value}`);

/**
 * A family's name in a form that can be compared. The API's own example calls the family `standardDSv2Family` "Standard
 * DSv2 Family Cluster Dedicated vCPUs".
 */
const plain = (name: string): string =>
  name.toLowerCase().replace(/[^a-z\d]|cluster|dedicated|low.?priority|vcpus/g, '');
