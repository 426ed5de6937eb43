import { textsIn } from '../../core/base/objects.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { computedVariables, isComputed } from '../../core/job/cluster/cluster.ts';
import { asDistributed, ROLES } from '../../core/job/cluster/document.ts';
import { FRAMEWORKS } from '../../core/job/cluster/frameworks/index.ts';
import type { ClusterJob } from '../../core/job/job.ts';
import { EMPTY } from './cluster-schema.ts';

/** Variables with which ADS's own start-up scripts were steered, and what takes their place. */
const OCI_VARIABLES: [names: RegExp, instead: string][] = [
  [
    /^(SYNC_ARTIFACTS|SYNC_SLEEP|OCI__SYNC_DIR|WORKSPACE(_PREFIX)?)$/,
    'nothing is copied to a bucket; Azure keeps ./outputs and the job\'s "outputs"',
  ],
  [
    /^(MIN_NP|MAX_NP|HOROVOD_ARGS|ENABLE_TIMELINE|START_TIMEOUT)$/,
    'Azure starts Horovod with mpirun; set SLOTS, OCI__TIMEOUT and HOROVOD_* variables',
  ],
  [/^(WORKER_PORT|MASTER_PORT)$/, 'Azure and the launcher choose the ports'],
];

/** One line for each kind of setting in the batch's clusters that has no effect. */
export function unusedClusterSettings({ jobs }: Batch): string[] {
  const lines = jobs
    .flatMap((job) => (job.type === 'cluster' ? unusedIn(job) : []))
    .filter(([keys]) => keys.length > 0)
    .map(([keys, why]) => `Unused: ${[...new Set(keys)].join(', ')} (${why}).`);
  return [...new Set(lines)];
}

function unusedIn(job: ClusterJob): [keys: string[], why: string][] {
  const { infrastructure, cluster, runtime } = asDistributed(job.spec);
  const { image, workDir, ephemeral, config, worker } = cluster.spec;
  const framework = FRAMEWORKS[cluster.kind];
  const roles = ROLES.flatMap((role) => cluster.spec[role] ?? []);
  const configs = [config, ...roles.map((role) => role.config)];
  const names = [runtime.spec, ...configs].flatMap((each) => each?.env ?? []).map(({ name }) => name);
  const computed = computedVariables(job);
  const machines = Object.keys(('Framework' in job.spec ? job.spec.Infrastructure : infrastructure)?.spec ?? {});
  const setAside = [...textsIn(job.spec)].filter(({ path }) => path.at(-2) === 'unused').map(({ text }) => text);
  const when = (condition: unknown, key: string): string[] => (condition ? [key] : []);
  return [
    [
      machines.filter((key) => key !== 'displayName' && key !== 'cluster'),
      'OCI only; machines come from the job\'s "compute" and "resources"',
    ],
    [setAside.filter((key) => !key.endsWith(EMPTY)), 'not known here'],
    [setAside.filter((key) => key.endsWith(EMPTY)), 'empty, so taken as left out'],
    [when(workDir, 'workDir'), 'nodes meet over the network; scripts still get OCI__WORK_DIR'],
    [when(ephemeral === false, 'ephemeral'), 'a cluster ends when its main does'],
    [when(job.resources?.instance_count, 'instance_count'), 'the roles\' "replicas" decide'],
    [when(job.environment && (image || roles.some((role) => role.image)), 'image'), 'the job has an "environment"'],
    [
      when(image && roles.some((role) => role.image && role.image !== image), "the roles' image"),
      "as in ADS, the cluster's wins",
    ],
    [
      when(!framework.takesStartOptions && configs.some((each) => each?.startOptions?.length), 'startOptions'),
      `${cluster.kind} has no server to start; scripts still get OCI__START_ARGS`,
    ],
    [
      when(framework.launchesOnMainOnly && worker?.config?.env?.length, "the worker's env"),
      `Azure starts ${cluster.kind}'s workers with the cluster's`,
    ],
    [names.filter((name) => isComputed(name, computed)), 'computed from the rest of the file'],
    ...OCI_VARIABLES.map(([pattern, instead]): [string[], string] => [
      names.filter((name) => pattern.test(name)),
      instead,
    ]),
  ];
}
