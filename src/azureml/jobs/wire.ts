import { mapValues, own } from '../../core/base/objects.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Data, Placed, Program, Search } from '../../core/job/job.ts';
import { limitToMs } from '../../core/job/render.ts';
import type { Numeric } from '../../core/job/values.ts';
import type { Links } from './links.ts';

// The parts of a job as Azure's REST API spells them, following what azure-ai-ml, the library behind `az ml`, sends.

/** A field that is undefined is left out when the body is written as JSON. */
export type Wire = Record<string, unknown>;

export const camelCase = (word: string): string => word.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
export const pascalCase = (word: string): string => camelCase(`_${word}`);

function mapKeys(record: object | undefined, rename: (key: string) => string): Wire | undefined {
  return record && Object.fromEntries(Object.entries(record).map(([key, value]) => [rename(key), value]));
}

export const camelKeys = (record: object | undefined): Wire | undefined => mapKeys(record, camelCase);
/** A pipeline's steps hold the same parts as a job, under snake_case keys. */
export const snakeKeys = (record: object | undefined): Wire | undefined =>
  mapKeys(record, (key) => key.replace(/[A-Z]/g, '_$&').toLowerCase());

/** A number that a parameter filled in is still text. So is a binding, which stays so. */
export const toNumber = <T>(value: T): T | number =>
  typeof value === 'string' && value.trim() !== '' && Number.isFinite(Number(value)) ? Number(value) : value;

export const numbers = (record: object | undefined): Wire | undefined =>
  record && mapValues({ ...record }, (value) => toNumber(value));

/** ISO 8601, such as `P1DT1H30M`. */
export function isoDuration(limit: Numeric | undefined): string | undefined {
  if (limit === undefined) return undefined;
  const seconds = Math.ceil(limitToMs(limit) / SECOND);
  if (Number.isNaN(seconds)) return String(limit);
  const part = (amount: number, unit: string): string => (amount >= 1 ? `${Math.floor(amount)}${unit}` : '');
  const time = part((seconds / 3600) % 24, 'H') + part((seconds / 60) % 60, 'M') + part(seconds % 60, 'S');
  return `P${part(seconds / 86_400, 'D')}${time && `T${time}`}`;
}

const SPELLINGS: Record<string, string> = {
  ro_mount: 'ReadOnlyMount',
  rw_mount: 'ReadWriteMount',
  pytorch: 'PyTorch',
  tensorflow: 'TensorFlow',
  aml_token: 'AMLToken',
  managed_identity: 'Managed',
  ssh: 'SSH',
  vs_code: 'VSCode',
};

/** A choice as the API spells it: `eval_mount` is `EvalMount`. */
export const spell = (choice: string | undefined): string | undefined =>
  choice && (own(SPELLINGS, choice.toLowerCase()) ?? pascalCase(choice.toLowerCase()));

export function wireInput(input: string | Data, links: Links): Wire {
  if (typeof input === 'string') return { jobInputType: 'literal', value: input };
  const { type = 'uri_folder', path = '', mode, description, path_on_compute, datastore } = input;
  const details = { mode: spell(mode === 'mount' ? 'ro_mount' : mode), description, pathOnCompute: path_on_compute };
  // A binding is always a literal, even when it stands for data.
  if (path.startsWith('${{parent.')) return { jobInputType: 'literal', value: path, ...details };
  return { jobInputType: type, uri: links.data(path, type, datastore), ...details };
}

export function wireOutput(output: string | Data): Wire {
  const data = typeof output === 'string' ? { path: output } : output;
  const { type = 'uri_folder', path, mode, description, path_on_compute, name, version } = data;
  const details = { mode: spell(mode === 'mount' ? 'rw_mount' : mode), description, pathOnCompute: path_on_compute };
  if (path?.startsWith('${{parent.')) return { type: 'literal', value: path, ...details };
  return { jobOutputType: type, uri: path, ...details, assetName: name, assetVersion: version };
}

export function wireResources({ resources }: Placed): Wire | undefined {
  if (!resources) return undefined;
  const { instance_count, max_instance_count, docker_args, ...rest } = resources;
  const dockerArgs = Array.isArray(docker_args) ? { docker_args_list: docker_args } : { docker_args };
  return camelKeys({ ...numbers({ instance_count, max_instance_count }), ...dockerArgs, ...rest });
}

export function wireDistribution({ distribution }: Pick<Program, 'distribution'>): Wire | undefined {
  if (!distribution) return undefined;
  const { type, ...rest } = distribution;
  return { distributionType: spell(type), ...camelKeys(numbers(rest)) };
}

const PRIORITIES: Record<string, number> = { low: 1, medium: 2, high: 3 };

export const wireQueueSettings = ({ queue_settings: queue }: Placed): Wire | undefined =>
  queue && { jobTier: spell(queue.job_tier), priority: own(PRIORITIES, queue.priority ?? '') };

export function wireIdentity({ identity }: Placed): Wire | undefined {
  if (!identity) return undefined;
  const { type, msi_resource_id, resource_id = msi_resource_id, ...ids } = identity;
  return { identityType: spell(type), ...camelKeys({ ...ids, resource_id }) };
}

export function wireServices({ services }: Placed): Record<string, Wire> | undefined {
  if (!services) return undefined;
  return mapValues(services, (service) => {
    const { job_service_type, type = job_service_type, nodes, port, endpoint, log_dir, ssh_public_keys } = service;
    const properties = { ...Object(service.properties), logDir: log_dir, sshPublicKeys: ssh_public_keys };
    return {
      jobServiceType: type && spell(String(type)),
      nodes: nodes && { nodesValueType: 'All' },
      port: toNumber(port),
      endpoint,
      properties: Object.values(properties).some((value) => value !== undefined) ? properties : undefined,
    };
  });
}

export function wireStoppingPolicy(policy: Search['early_termination']): Wire | undefined {
  if (!policy) return undefined;
  const { type, ...rest } = policy;
  return { policyType: spell(type), ...camelKeys(numbers(rest)) };
}

export const wireProgram = (program: Program, links: Links): Wire => ({
  command: program.command,
  codeId: program.code && links.code(program.code),
  environmentId: links.environment(program.environment),
  environmentVariables: program.environment_variables,
  resources: wireResources(program),
  distribution: wireDistribution(program),
});

const DISTRIBUTION_ARGUMENTS = ['values', 'upper', 'min_value', 'max_value', 'mu', 'sigma', 'q'];

/** The arguments of a search space's distribution, in the order that Azure takes them. */
export const distributionArguments = (distribution: Wire): unknown[] =>
  DISTRIBUTION_ARGUMENTS.filter((key) => key in distribution).map((key) => toNumber(distribution[key]));
