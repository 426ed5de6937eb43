// A cluster file as it was written, in either of the forms that Oracle's Accelerated Data Science (ADS) defined:
// https://github.com/oracle/accelerated-data-science, `ads/opctl/distributed`.
import type { AzureFields, Numeric } from '../values.ts';

export type FrameworkName = 'dask' | 'horovod' | 'pytorch' | 'ray' | 'tensorflow';

export const ROLES = ['main', 'worker', 'ps'] as const;
export type RoleName = (typeof ROLES)[number];

export type Variables = { name: string; value: string }[];

/** A list holds one argument in each entry. Text is split as a shell would split it, and nothing in it is run. */
export type Arguments = string | string[];

export interface Config {
  env?: Variables;
  startOptions?: string[];
}

export interface RoleSpec {
  name?: string;
  image?: string;
  replicas: Numeric;
  config?: Config;
}

interface RuntimeSpec {
  entryPoint: string;
  args?: Arguments;
  kwargs?: Arguments;
  env?: Variables;
  uri?: string;
  branch?: string;
  commit?: string;
  gitSecretId?: string;
  codeDir?: string;
  pythonPath?: string;
}

export interface Certificate {
  caCert: { id: string; downloadLocation?: string };
  cert: { id: string; certDownloadLocation?: string; keyDownloadLocation?: string };
}

/** The `spec` of a `kind: distributed` file. */
export interface DistributedSpec {
  infrastructure?: { spec?: AzureFields };
  cluster: {
    kind: FrameworkName;
    spec: {
      name?: string;
      image?: string;
      workDir?: string;
      ephemeral?: boolean;
      config?: Config;
      certificate?: Certificate;
      main: RoleSpec;
      worker?: RoleSpec;
      ps?: RoleSpec;
    };
  };
  runtime: { type?: 'git' | 'remote'; spec: RuntimeSpec };
}

/** The older form. */
export interface FrameworkSpec {
  Infrastructure: { spec: { cluster: { numWorkers: Numeric; ephemeral?: boolean } } };
  Framework: {
    /** In any case. */
    kind: string;
    spec?: {
      image?: string;
      workDir?: string;
      schedulerConfig?: { nannyPortRange?: string; workerPortRange?: string };
      workerConfig?: { timeout?: string };
    };
  };
  Runtime: { spec: { entrypoint: string; args?: Arguments; kwargs?: Arguments; environmentVariables?: Variables } };
}

export type ClusterSpec = DistributedSpec | FrameworkSpec;

/** The older form says nothing that the newer cannot, apart from a few variables. */
export function asDistributed(spec: ClusterSpec): DistributedSpec {
  if (!('Framework' in spec)) return spec;
  const { numWorkers, ephemeral } = spec.Infrastructure.spec.cluster;
  const { entrypoint, args, kwargs, environmentVariables } = spec.Runtime.spec;
  const { image, workDir } = spec.Framework.spec ?? {};
  return {
    cluster: {
      kind: spec.Framework.kind.toLowerCase() as FrameworkName,
      spec: { image, workDir, ephemeral, main: { replicas: 1 }, worker: { replicas: numWorkers } },
    },
    runtime: { spec: { entryPoint: entrypoint, args, kwargs, env: environmentVariables } },
  };
}
