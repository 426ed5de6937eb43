// The settings files that amlherd reads, and what each of their keys means here.
import { dirname, resolve } from 'node:path';
import type { Variables } from '../azureml/connector.ts';
import { isTree, type Tree } from '../core/base/json.ts';
import { own } from '../core/base/objects.ts';
import { invalid, placeOf, quote } from '../spec/document/places.ts';
import { asText, asValue } from '../spec/document/scalars.ts';
import { nearest, suggest } from '../spec/document/suggest.ts';
import { withVariables } from './interpolate.ts';
import { toExperimentName } from './provenance.ts';
import { type Layer, SETTING_NAMES, type SettingName } from './setting.ts';

export type Family = 'amlherd' | 'InnerEye' | 'kedro-azureml' | 'Azure ML';

interface Dialect {
  /**
   * The setting that each key gives, by the key's dotted path. A `*` stands for any one key, which goes on the end of
   * the setting's name.
   */
  keys: Record<string, SettingName>;
  /** What takes the place of a key that has no effect. */
  instead?: Record<string, string>;
  /** Whether the file in this folder belongs to the project above it, and if so how far above. */
  nesting?: RegExp;
}

const under = <T>(section: string, map: Record<string, T>): Record<string, T> =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [`${section}.${key}`, value]));

const OWN_KEYS = SETTING_NAMES.filter((name) => name !== 'client_secret').map((name) =>
  name === 'tags' || name === 'compute_by_tag' ? [`${name}.*`, `${name}.`] : [name, name],
);

const DIALECTS: Record<Family, Dialect> = {
  amlherd: { keys: Object.fromEntries(OWN_KEYS) },
  'Azure ML': {
    keys: { subscription_id: 'subscription_id', resource_group: 'resource_group', workspace_name: 'workspace' },
  },
  InnerEye: {
    nesting: /[/\\]InnerEye$/,
    keys: under('variables', {
      subscription_id: 'subscription_id',
      resource_group: 'resource_group',
      workspace_name: 'workspace',
      cluster: 'compute',
      tenant_id: 'tenant_id',
      application_id: 'client_id',
      azureml_datastore: 'datastore',
      use_dataset_mount: 'mount_datasets',
      docker_shm_size: 'shm_size',
      pip_extra_index_url: 'pip_index_url',
      num_nodes: 'nodes',
      max_run_duration: 'timeout',
      experiment_name: 'experiment',
      project_root: 'code',
      tag: 'tags.tag',
      model: 'tags.model_name',
      build_number: 'tags.build_number',
      build_user: 'tags.build_user',
      build_user_email: 'tags.build_user_email',
      build_branch: 'git_branch',
      build_source_id: 'git_commit',
      build_source_message: 'git_message',
      build_source_author: 'git_author',
      build_source_repository: 'git_repository',
    }),
    instead: under('variables', {
      azureml: 'Jobs go to Azure ML unless you add --local.',
      wait_for_completion: '`run` waits unless you add --detach.',
      hyperdrive: 'Give the batch a "matrix".',
      tensorboard: 'Give the job a "tensor_board" service.',
      run_recovery_id: 'Give it to `amlherd adopt`.',
      azure_dataset_id: 'List it under the job\'s "datasets".',
      extra_code_directory: 'Keep it inside the job\'s "code".',
    }),
  },
  'kedro-azureml': {
    nesting: /[/\\]conf[/\\][^/\\]+$/,
    keys: {
      ...under<SettingName>('azure', {
        subscription_id: 'subscription_id',
        resource_group: 'resource_group',
        workspace_name: 'workspace',
        experiment_name: 'experiment',
        environment_name: 'environment',
        code_directory: 'code',
        working_directory: 'working_directory',
        'compute.__default__.cluster_name': 'compute',
        'compute.*.cluster_name': 'compute_by_tag.',
      }),
      'docker.image': 'image',
    },
    instead: under('azure', {
      'temporary_storage.account_name': 'Steps pass data through their inputs and outputs.',
      'temporary_storage.container': 'Steps pass data through their inputs and outputs.',
      'pipeline_data_passing.enabled': 'Steps always pass data through their inputs and outputs.',
    }),
  },
};

export function familyOf(document: unknown): Family {
  if (!isTree(document)) return 'amlherd';
  if ('variables' in document) return 'InnerEye';
  if ('azure' in document) return 'kedro-azureml';
  return 'workspace_name' in document || 'Scope' in document ? 'Azure ML' : 'amlherd';
}

/** What a parsed settings file says. A key that we do not know is a mistake only in a file of our own. */
export function readDialect(family: Family, parsed: unknown, file: string, environment: Variables): Layer {
  const { keys, instead, nesting = /$/ } = DIALECTS[family];
  const document =
    family === 'Azure ML' ? withoutScope(checkShape(family, parsed, file)) : checkShape(family, parsed, file);
  const layer: Layer = { entries: [], unused: [] };
  for (const [path, value] of leavesOf(document, [], keys)) {
    const [key, source] = [path.join('.'), placeOf(parsed, path) ?? file];
    const name = settingAt(keys, path);
    const text = asValue(value) === null ? '' : asText(value);
    if (name && typeof text !== 'string') {
      throw invalid({
        code: 'bad_setting',
        place: source,
        message: `${quote(key)} cannot be a list or a map.`,
        remedy: 'Give it a single value.',
      });
    }
    if (name) {
      const root = resolve(dirname(file)).replace(nesting, '');
      const given =
        family === 'kedro-azureml' ? withVariables(String(text), environment) : { text: String(text).trim() };
      layer.entries.push({ ...given, name, text: convert(family, name, given.text, root), source, family });
    } else if (!Object.keys(keys).some((known) => known.startsWith(`${key}.`)) || text !== '') {
      if (family === 'amlherd') throw unknownKey(key, source);
      layer.unused.push({ key, source, why: own(instead, key) ?? whyUnused(keys, path), isEmpty: text === '' });
    }
  }
  return layer;
}

function checkShape(family: Family, document: unknown, file: string): Tree {
  const section = family === 'InnerEye' ? 'variables' : undefined;
  const body = section ? isTree(document) && (section in document ? asValue(document[section]) : false) : document;
  if (body === null || isTree(body)) return isTree(document) ? document : {};
  const remedy = section ? 'Write them as "key: value" under "variables:".' : 'Write them as a map of keys and values.';
  throw invalid({ code: 'bad_setting', place: `${file}:1:1`, message: `These are not ${family} settings.`, remedy });
}

/** `Workspace.write_config` in Azure ML's first SDK wrote the workspace's resource id in place of its parts. */
function withoutScope({ Id: _, Scope, ...rest }: Tree): Tree {
  const [, subscription_id, resource_group, workspace_name] =
    /^\/subscriptions\/([^/]+)\/resourceGroups\/([^/]+)\/providers\/[^/]+\/workspaces\/([^/]+)$/i.exec(
      String(asText(Scope)),
    ) ?? [];
  return workspace_name ? { subscription_id, resource_group, workspace_name, ...rest } : rest;
}

function* leavesOf(tree: Tree, above: string[], keys: Dialect['keys']): Generator<[path: string[], value: unknown]> {
  for (const [key, value] of Object.entries(tree)) {
    const path = [...above, key];
    if (isTree(value) && !settingAt(keys, path)) yield* leavesOf(value, path, keys);
    else yield [path, value];
  }
}

function settingAt(keys: Dialect['keys'], path: string[]): SettingName | undefined {
  const exact = own(keys, path.join('.'));
  if (exact) return exact;
  for (const [at, key] of path.entries()) {
    const map = own(keys, path.with(at, '*').join('.'));
    if (map) return `${map}${key}` as SettingName;
  }
  return undefined;
}

function convert(family: Family, name: SettingName, text: string, root: string): string {
  if (text && name === 'code') return resolve(root, text.replaceAll('\\', '/'));
  return text && name === 'experiment' && family === 'InnerEye' ? toExperimentName(text) : text;
}

function whyUnused(keys: Dialect['keys'], path: string[]): string {
  const section = ['azure', 'variables'].find((name) => settingAt(keys, [name, ...path]));
  if (section) return `It belongs under "${section}".`;
  const siblings = Object.keys(keys).flatMap((key) => key.split('.').slice(-1));
  const likely = nearest(path.at(-1) ?? '', siblings);
  if (likely === undefined) return 'amlherd has no such setting.';
  return likely === path.at(-1) ? 'It means nothing at this place.' : `Did you mean "${likely}"?`;
}

function unknownKey(key: string, place: string): Error {
  const known = SETTING_NAMES.filter((name) => name !== 'client_secret');
  const isMap = known.includes(key) && 'Write it as a map.';
  const remedy = key === 'client_secret' ? 'Set AZURE_CLIENT_SECRET instead.' : isMap || suggest(key, known);
  return invalid({ code: 'unknown_key', place, message: `${quote(key)} is not a setting as written.`, remedy });
}
