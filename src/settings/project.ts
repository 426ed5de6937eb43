// A project's settings: flags, then variables, then private files, then the project's files, then the defaults of `az`.

import type { Variables } from '../azureml/connector.ts';
import { CLOUDS } from '../azureml/transport/cloud.ts';
import { readAzDefaults } from './az-defaults.ts';
import { readFiles } from './files.ts';
import { type Entry, type Layer, type Resolved, resolveLayers, type SettingName } from './setting.ts';

export interface ProjectFlags {
  subscription?: string;
  resourceGroup?: string;
  workspace?: string;
  /** A settings file, in place of the project's own. */
  settings?: string;
}

export interface Project extends Resolved {
  /** Whether experiments are named after the git branch, as InnerEye names them. */
  namesByBranch: boolean;
  /** What the settings come to for a connector, and so for a process that this one starts. */
  variables: Variables;
}

/**
 * The variables that give each setting: ours first, then those of Azure's libraries, InnerEye and its successor hi-ml.
 */
const VARIABLES: [SettingName, ...string[]][] = [
  ['subscription_id', 'AMLHERD_SUBSCRIPTION_ID', 'AZURE_SUBSCRIPTION_ID', 'HIML_SUBSCRIPTION_ID'],
  ['resource_group', 'AMLHERD_RESOURCE_GROUP', 'HIML_RESOURCE_GROUP'],
  ['workspace', 'AMLHERD_WORKSPACE', 'HIML_WORKSPACE_NAME'],
  ['cloud', 'AMLHERD_CLOUD'],
  ['tenant_id', 'AMLHERD_TENANT_ID', 'AZURE_TENANT_ID', 'HIML_TENANT_ID'],
  ['client_id', 'AMLHERD_CLIENT_ID', 'AZURE_CLIENT_ID', 'HIML_SERVICE_PRINCIPAL_ID'],
  [
    'client_secret',
    'AMLHERD_CLIENT_SECRET',
    'AZURE_CLIENT_SECRET',
    'APPLICATION_KEY',
    'HIML_SERVICE_PRINCIPAL_PASSWORD',
  ],
  ['compute', 'AMLHERD_COMPUTE'],
  ['experiment', 'AMLHERD_EXPERIMENT'],
  ['git_repository', 'AZUREML_GIT_REPOSITORY_URI'],
  ['git_branch', 'AZUREML_GIT_BRANCH'],
  ['git_commit', 'AZUREML_GIT_COMMIT'],
  ['git_dirty', 'AZUREML_GIT_DIRTY'],
  ['build_id', 'AZUREML_GIT_BUILD_ID'],
  ['build_uri', 'AZUREML_GIT_BUILD_URI'],
];

export async function readProject(flags: ProjectFlags, environment: Variables, cwd: string): Promise<Project> {
  const files = await readFiles(cwd, flags.settings ?? (environment.AMLHERD_SETTINGS || undefined), environment);
  const resolved = resolveLayers([
    layerOf([
      ['subscription_id', flags.subscription, '--subscription'],
      ['resource_group', flags.resourceGroup, '--resource-group'],
      ['workspace', flags.workspace, '--workspace'],
    ]),
    layerOf(VARIABLES.flatMap(([name, ...names]) => names.map((each): Given => [name, environment[each], each]))),
    ...files,
    await readAzDefaults(cwd, environment),
  ]);
  const { values } = resolved;
  const variables = {
    AMLHERD_SUBSCRIPTION_ID: values.subscription_id,
    AMLHERD_RESOURCE_GROUP: values.resource_group,
    AMLHERD_WORKSPACE: values.workspace,
    AMLHERD_TENANT_ID: values.tenant_id,
    AMLHERD_CLIENT_ID: values.client_id,
    AMLHERD_CLIENT_SECRET: values.client_secret,
    // A file names a cloud and never an address, so a project that was cloned cannot send a token elsewhere.
    AMLHERD_ARM_ENDPOINT:
      environment.AMLHERD_ARM_ENDPOINT || CLOUDS.find(({ name }) => name === values.cloud)?.endpoint,
  };
  return { ...resolved, variables, namesByBranch: files.some(({ family }) => family === 'InnerEye') };
}

type Given = [name: SettingName, text: string | undefined, source: string];

function layerOf(given: Given[]): Layer {
  const entries = given.map(
    ([name, text = '', source]): Entry => ({ name, text: text.trim(), source, family: source }),
  );
  return { entries, unused: [] };
}
