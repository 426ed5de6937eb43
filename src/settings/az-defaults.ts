// What `az configure --defaults`, `az account set` and `az cloud set` leave on disk. Reading it is far quicker than `az`.
// https://learn.microsoft.com/cli/azure/azure-cli-configuration
import { homedir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import type { Variables } from '../azureml/connector.ts';
import { CLOUDS } from '../azureml/transport/cloud.ts';
import { readText } from '../spec/document/read-text.ts';
import { shortest, upFrom } from './files.ts';
import type { Entry, Layer, SettingName } from './setting.ts';

const KEYS: [section: string, key: string, name: SettingName][] = [
  ['defaults', 'group', 'resource_group'],
  ['defaults', 'workspace', 'workspace'],
  ['cloud', 'name', 'cloud'],
];

const profile = z.object({
  subscriptions: z.array(
    z.object({ id: z.string(), isDefault: z.boolean().nullish(), environmentName: z.string().nullish() }),
  ),
});

/** These files are another tool's, and serve it for much else. What cannot be read or used is passed over. */
export async function readAzDefaults(cwd: string, variables: Variables): Promise<Layer> {
  const home = variables.AZURE_CONFIG_DIR || join(variables.HOME || homedir(), '.azure');
  const entries: Entry[] = [];
  const add = (name: SettingName, text: string | undefined, source: string): void => {
    const isKnown = name !== 'cloud' || CLOUDS.some((cloud) => cloud.name === text);
    if (text && isKnown) entries.push({ name, text, source, family: 'az' });
  };
  for (const [section, key, name] of KEYS) {
    const variable = `AZURE_${section}_${key}`.toUpperCase();
    add(name, variables[variable]?.trim(), variable);
  }
  // The folder that AZURE_CONFIG_DIR replaces is often above the working directory too.
  const usual = join(variables.HOME || homedir(), '.azure');
  const locals = upFrom(cwd)
    .map((folder) => join(folder, '.azure'))
    .filter((folder) => folder !== usual);
  for (const file of [...locals, home].map((folder) => join(folder, 'config'))) {
    const text = await readText(file).catch(() => '');
    for (const [section, key, name] of KEYS) add(name, iniValue(text, section, key), shortest(file));
  }
  const cloud = entries.find(({ name }) => name === 'cloud')?.text ?? 'AzureCloud';
  const file = join(home, 'azureProfile.json');
  const { subscriptions } = await readText(file)
    .then((text) => profile.parse(JSON.parse(text.replace(/^\uFEFF/, ''))))
    .catch(() => ({ subscriptions: [] }));
  const chosen = subscriptions.find(
    ({ isDefault, environmentName }) => isDefault && (environmentName ?? cloud) === cloud,
  );
  add('subscription_id', chosen?.id, shortest(file));
  return { entries, unused: [] };
}

function iniValue(text: string, section: string, key: string): string | undefined {
  const body = text.split(/^\s*\[/m).find((part) => part.startsWith(`${section}]`)) ?? '';
  return new RegExp(`^[ \\t]*${key}[ \\t]*[=:](.*)$`, 'im').exec(body)?.[1]?.trim();
}
