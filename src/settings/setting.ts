// What can be set, and how layers of settings become one.
import type { z } from 'zod';
import { CLOUDS } from '../azureml/transport/cloud.ts';
import { own } from '../core/base/objects.ts';
import { redact } from '../core/base/redact.ts';
import * as f from '../spec/document/fields.ts';
import { invalid, quote } from '../spec/document/places.ts';
import { experimentName } from '../spec/job/job-parts.ts';

const name = f.textLike(/^[\p{L}\p{N}_.()-]+$/u, 'a name or an id, with no spaces or placeholders');
const resource = f.textLike(/^(azureml:)?[\w./-]+$/, 'a name, with no spaces or placeholders');
const label = f.textLike(/^.{0,1000}$/s, 'at most 1,000 characters');

/** True or false in any of InnerEye's spellings, which include YAML's. */
const flag = f
  .textLike(/^(on|t|true|y|yes|1|off|f|false|n|no|0)$/i, 'true or false')
  .transform((text) => /^(on|t|y|1)/i.test(text));

/** `compute_by_tag` and `tags` are maps: `tags.team` is one setting. */
const SCHEMAS = {
  subscription_id: name,
  resource_group: name,
  workspace: name,
  cloud: f.oneOf(...CLOUDS.map((cloud) => cloud.name)),
  tenant_id: name,
  client_id: name,
  client_secret: f.text,
  compute: resource,
  compute_by_tag: resource,
  environment: f.textLike(/^[\w.:@/-]+$/, 'NAME:VERSION or NAME@latest'),
  image: f.textLike(/^[\w.:@/-]+$/, "a Docker image's name"),
  pip_index_url: f.textLike(/^https?:\/\/\S+$/, 'an http or https address'),
  code: f.text,
  working_directory: f.text,
  experiment: experimentName,
  datastore: resource,
  mount_datasets: flag,
  nodes: f.whole(1),
  timeout: f.timeSpan,
  shm_size: f.textLike(/^\d+[bkmg]$/i, 'a size such as 2g or 512m'),
  tags: label,
  git_repository: label,
  git_branch: label,
  git_commit: label,
  git_author: label,
  git_message: label,
  git_dirty: flag,
  build_id: label,
  build_uri: label,
};

type MapName = 'compute_by_tag' | 'tags';
export type SettingName = Exclude<keyof typeof SCHEMAS, MapName> | `${MapName}.${string}`;

export const SETTING_NAMES = Object.keys(SCHEMAS);

export type Values = {
  [Name in keyof typeof SCHEMAS]?: Name extends MapName ? Record<string, string> : z.output<(typeof SCHEMAS)[Name]>;
};

/** A value as it was written. */
export interface Entry {
  name: SettingName;
  text: string;
  /** A variable that the text names, and that is not set. */
  unset?: string;
  /** Where the value came from: a flag, a variable, or a place in a file. */
  source: string;
  /** An empty value hides the lower ones of its own family, as in InnerEye, and no others. */
  family: string;
}

/** A key that was read and has no effect. */
export interface Unused {
  key: string;
  source: string;
  why: string;
  isEmpty: boolean;
}

export interface Layer {
  entries: Entry[];
  unused: Unused[];
}

export interface Resolved {
  values: Values;
  /** The entries that won, in the order of `SETTING_NAMES`, safe to show. */
  used: Omit<Entry, 'family'>[];
  unused: Unused[];
}

/**
 * Picks the winning value of each setting. `layers` are highest first. Only a value that wins is checked, so a bad one
 * can be overridden.
 */
export function resolveLayers(layers: Layer[]): Resolved {
  const winners = new Map<string, Entry>();
  const hidden = new Set<string>();
  for (const entry of layers.flatMap(({ entries }) => entries)) {
    const { name, family, text } = entry;
    if (!text) hidden.add(`${family} ${name}`);
    else if (!winners.has(name) && !hidden.has(`${family} ${name}`)) winners.set(name, entry);
  }
  const values: Record<string, unknown> = {};
  for (const entry of winners.values()) {
    const [head, key] = split(entry.name);
    const value = check(entry, SCHEMAS[head]);
    values[head] = key === undefined ? value : { ...Object(own(values, head)), [key]: value };
  }
  const rank = ({ name }: Entry): number => SETTING_NAMES.indexOf(split(name)[0]);
  const used = [...winners.values()]
    .sort((a, b) => rank(a) - rank(b))
    .map(({ name, source, text }) => ({ name, source, text: shown(name, text) }));
  return { values: values as Values, used, unused: layers.flatMap(({ unused }) => unused) };
}

const split = (name: SettingName): [head: keyof typeof SCHEMAS, key?: string] =>
  name.split(/\.(.*)/s, 2) as [keyof typeof SCHEMAS, string?];

const shown = (name: SettingName, text: string): string =>
  name === 'client_secret' ? '***' : redact(text.replace(/(?<=:\/\/).*@/, '***@'));

function check({ name, text, source, unset }: Entry, schema: z.ZodType): unknown {
  if (unset) {
    const message = `The setting ${name} comes from the variable ${unset}, which is not set.`;
    const remedy = `Set it, or give a default: \${oc.env:${unset},VALUE}.`;
    throw invalid({ code: 'bad_setting', place: source, message, remedy });
  }
  const { data, error } = schema.safeParse(text);
  const [issue] = error?.issues ?? [];
  if (!issue) return data;
  const form = issue.code === 'invalid_value' ? `one of ${issue.values.join(', ')}` : issue.message;
  const message = `The setting ${name} cannot be ${quote(shown(name, text))}.`;
  throw invalid({ code: 'bad_setting', place: source, message, remedy: `It must be ${form}.` });
}
