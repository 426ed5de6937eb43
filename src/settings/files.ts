// Finding settings files: in the working directory or the nearest folder above it, as Azure's tools find config.json.
import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { Variables } from '../azureml/connector.ts';
import { parseText } from '../spec/document/document.ts';
import { readText } from '../spec/document/read-text.ts';
import { type Family, familyOf, readDialect } from './dialects.ts';
import type { Layer } from './setting.ts';

interface FileLayer extends Layer {
  family: Family;
}

interface Kind {
  family: Family;
  names: string[];
  /**
   * Other programs use the same file name. A file whose text lacks this sign is theirs, and is left alone even if it is
   * malformed.
   */
  sign?: RegExp;
}

const PRIVATE: Kind[] = [
  { family: 'amlherd', names: ['amlherd.private.yml'] },
  { family: 'InnerEye', names: ['InnerEyePrivateSettings.yml'] },
  { family: 'kedro-azureml', names: ['conf/local/azureml.yml'] },
];

const PROJECT: Kind[] = [
  { family: 'amlherd', names: ['amlherd.settings.yml'] },
  {
    family: 'InnerEye',
    names: ['settings.yml', 'InnerEye/settings.yml'],
    sign: /^(?=.*\bvariables\W{0,3}:).*\b(subscription_id|resource_group|workspace_name|cluster|azureml_datastore|num_nodes)\W{0,3}:/s,
  },
  { family: 'kedro-azureml', names: ['conf/base/azureml.yml', 'azureml.yml'], sign: /\bazure\W{0,3}:/ },
  {
    family: 'Azure ML',
    names: ['config.json', '.azureml/config.json', 'aml_config/config.json'],
    sign: /"(workspace_name|resource_group)"|"Scope".*MachineLearningServices/s,
  },
];

const SECRETS_FILE = 'InnerEyeTestVariables.txt';

/**
 * Reads the private files, then the project's. A `named` file stands in for the project's, and has its private ones
 * near it.
 */
export async function readFiles(cwd: string, named: string | undefined, environment: Variables): Promise<FileLayer[]> {
  const file = named === undefined ? undefined : resolve(cwd, named);
  const folders = [...new Set([...(file ? upFrom(dirname(file)) : []), ...upFrom(cwd)])];
  const project = file
    ? [await readNamed(shortest(file), environment)]
    : await readNearest(PROJECT, folders, environment);
  return [...(await readNearest(PRIVATE, folders, environment)), ...(await readSecret(folders)), ...project];
}

export const upFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...upFrom(dirname(folder))];

/** The shorter way to write a path, absolute or relative, for messages. */
export const shortest = (file: string): string => {
  const near = relative('.', file);
  return near.length < file.length ? near : file;
};

async function readNamed(file: string, environment: Variables): Promise<FileLayer> {
  const document = parseText(await readText(file), file);
  const family = familyOf(document);
  return { ...readDialect(family, document, file, environment), family };
}

/** The nearest file of each kind, nearest first. */
async function readNearest(kinds: Kind[], folders: string[], environment: Variables): Promise<FileLayer[]> {
  const layers: FileLayer[] = [];
  const candidates = folders.flatMap((folder) =>
    kinds.flatMap((kind) => kind.names.map((name) => ({ ...kind, file: shortest(join(folder, name)) }))),
  );
  for (const { family, sign, file } of candidates) {
    if (layers.some((layer) => layer.family === family) || !existsSync(file)) continue;
    const text = await (sign ? readText(file).catch(() => '') : readText(file));
    if (sign?.test(text) === false) continue;
    // An empty private file is a common stand-in for a missing one.
    const document = parseText(text, file);
    if (document !== null) layers.push({ ...readDialect(family, document, file, environment), family });
  }
  return layers;
}

/** InnerEye keeps its service principal's secret in a file of `NAME=value` lines. */
async function readSecret(folders: string[]): Promise<FileLayer[]> {
  const file = folders.map((folder) => shortest(join(folder, SECRETS_FILE))).find(existsSync);
  if (!file) return [];
  const [, text = ''] = /^\s*APPLICATION_KEY\s*=(.*)$/im.exec(await readText(file)) ?? [];
  const family = 'InnerEye';
  return [{ entries: [{ name: 'client_secret', text: text.trim(), source: file, family }], unused: [], family }];
}
