// What a cluster file means: the definition that all nodes share, and a run for each role. The variables are those
// that ADS gives, so that images and scripts which were written for it keep working.

import { join } from 'shlex';
import { sum } from '../../base/objects.ts';
import type { ClusterJob } from '../job.ts';
import {
  type Arguments,
  asDistributed,
  type Certificate,
  type Config,
  type DistributedSpec,
  type FrameworkName,
  type FrameworkSpec,
  ROLES,
  type RoleName,
  type RoleSpec,
  type Variables,
} from './document.ts';

type Env = Record<string, string>;

export interface Role {
  name: string;
  replicas: number;
  /** On the role's nodes, these win over the cluster's. */
  env: Env;
}

export interface Cluster {
  name: string | undefined;
  framework: FrameworkName;
  image: string | undefined;
  env: Env;
  /** In the order of their nodes' ranks. */
  roles: { main: Role; worker?: Role; ps?: Role };
}

/** `job` has its parameters filled in. */
export function describeCluster(job: ClusterJob): Cluster {
  const { infrastructure, cluster, runtime } = asDistributed(job.spec);
  const { name, image, config, main, worker, ps } = cluster.spec;
  const computed = computedVariables(job);
  const own = (variables: Variables = []): Env =>
    Object.fromEntries(variables.filter(({ name }) => !isComputed(name, computed)).map((it) => [it.name, it.value]));
  const role = (kind: RoleName, { name = kind, replicas, config }: RoleSpec): Role => ({
    name,
    replicas: Number(replicas),
    env: { ...own(config?.env), ...filled({ OCI__START_ARGS: startArgs(config) }), OCI__MODE: kind.toUpperCase() },
  });
  return {
    name: name ?? infrastructure?.spec?.displayName?.toString(),
    framework: cluster.kind,
    image: image ?? ROLES.map((kind) => cluster.spec[kind]?.image).find(Boolean),
    env: { ...own(config?.env), ...own(runtime.spec.env), ...computed },
    roles: {
      main: role('main', main),
      ...(hasNodes(worker) && { worker: role('worker', worker) }),
      ...(hasNodes(ps) && { ps: role('ps', ps) }),
    },
  };
}

export const hasNodes = (role: RoleSpec | undefined): role is RoleSpec => !!role && Number(role.replicas) !== 0;

export const countNodes = ({ roles }: Cluster): number => sum(Object.values(roles), ({ replicas }) => replicas);

/** The launcher acts on the computed variables, so no `env` may contradict them. */
export const isComputed = (name: string, computed: Env): boolean =>
  name === 'OCI__MODE' || Object.hasOwn(computed, name);

export function computedVariables({ spec, limits }: ClusterJob): Env {
  const { cluster, runtime } = asDistributed(spec);
  const { workDir = '', ephemeral, config, certificate, worker, ps } = cluster.spec;
  return {
    OCI__CLUSTER_TYPE: cluster.kind.toUpperCase(),
    OCI__WORK_DIR: workDir,
    // ADS's nodes take any text for true, even "False".
    OCI__EPHEMERAL: ephemeral ? 'true' : '',
    OCI__WORKER_COUNT: String(Number(worker?.replicas ?? 0)),
    ...(hasNodes(ps) && { OCI__PS_COUNT: String(Number(ps.replicas)) }),
    ...('Framework' in spec ? olderVariables(spec) : { OCI__START_ARGS: startArgs(config) }),
    ...filled({ OCI__LIFE_SPAN: limits?.timeout?.toString().replace(/\d$/, '$&s') }),
    ...runtimeVariables(runtime),
    ...(certificate && certificateVariables(certificate)),
  };
}

function olderVariables({ Framework: { kind, spec } }: FrameworkSpec): Env {
  return {
    OCI__CLUSTER_TYPE: kind,
    OCI__ENTRY_SCRIPT_ARGS: '',
    OCI__ENTRY_SCRIPT_KWARGS: '',
    OCI__LIFE_SPAN: '',
    ...filled({
      OCI__NANNY_PORT: spec?.schedulerConfig?.nannyPortRange,
      OCI__WORKER_PORT: spec?.schedulerConfig?.workerPortRange,
      OCI__WORKER_TIMEOUT: spec?.workerConfig?.timeout,
    }),
  };
}

function runtimeVariables({ type, spec }: DistributedSpec['runtime']): Env {
  const asLine = (given: Arguments = ''): string => (typeof given === 'string' ? given : join(given));
  return filled({
    OCI__ENTRY_SCRIPT: spec.entryPoint,
    OCI__ENTRY_SCRIPT_ARGS: asLine(spec.args),
    OCI__ENTRY_SCRIPT_KWARGS: asLine(spec.kwargs),
    OCI__RUNTIME_TYPE: type,
    OCI__RUNTIME_URI: spec.uri,
    OCI__RUNTIME_GIT_BRANCH: spec.branch,
    OCI__RUNTIME_GIT_COMMIT: spec.commit,
    OCI__RUNTIME_GIT_SECRET_ID: spec.gitSecretId,
    OCI__CODE_DIR: spec.codeDir,
    OCI__RUNTIME_PYTHON_PATH: spec.pythonPath,
  });
}

const certificateVariables = ({ cert, caCert }: Certificate): Env => ({
  OCI__CERTIFICATE_OCID: cert.id,
  OCI__CERTIFICATE_DOWNLOAD_LOCATION: cert.certDownloadLocation ?? 'cert.pem',
  OCI__CERTIFICATE_KEY_DOWNLOAD_LOCATION: cert.keyDownloadLocation ?? 'key.pem',
  OCI__CERTIFICATE_AUTHORITY_OCID: caCert.id,
  OCI__CA_DOWNLOAD_LOCATION: caCert.downloadLocation ?? 'ca-cert.pem',
});

const startArgs = (config: Config | undefined): string => config?.startOptions?.join(' ').trim() ?? '';

const filled = (variables: Record<string, string | undefined>): Env =>
  Object.fromEntries(Object.entries(variables).flatMap(([name, value]) => (value ? [[name, value]] : [])));
