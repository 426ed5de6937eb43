// A project's settings: flags, then variables, then private files, then the project's files, then the defaults of `az`.

import type { Variables } from '../azureml/connector.ts';
import { CLOUDS } from '../azureml/transport/cloud.ts';
import { readAzDefaults } from './az-defaults.ts';
import { readFiles } from './files.ts';
import { type Entry, type Layer, type Resolved, resolveLayers, type SettingName } from './setting.ts';
import { VARIABLES } from './variables.ts';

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

export async function readProject(flags: ProjectFlags, environment: Variables, cwd: string): Promise<Project> {
  const files = await readFiles(cwd, flags.settings ?? (environment.AMLHERD_SETTINGS || undefined), environment);
  const resolved = resolveLayers([
    layerOf([
      ['subscription_id', flags.subscription, '--subscription'],
      ['resource_group', flags.resourceGroup, '--resource-group'],
      ['workspace', flags.workspace, '--workspace'],
    ]),
    layerOf(givenBy(environment)),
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

const givenBy = (environment: Variables): Given[] =>
  Object.values(VARIABLES)
    .flat()
    .flatMap(({ setting, names }) => (setting ? names.map((name): Given => [setting, environment[name], name]) : []));

function layerOf(given: Given[]): Layer {
  const entries = given.map(
    ([name, text = '', source]): Entry => ({ name, text: text.trim(), source, family: source }),
  );
  return { entries, unused: [] };
}
