import { own } from '../../core/base/objects.ts';
import { computeName } from '../../core/job/compute-name.ts';
import { isLocal } from '../../core/job/file-fields.ts';
import type { Component, InlineEnvironment } from '../../core/job/job.ts';
import { hashJson } from '../../support/digest.ts';

/** The ids that only the workspace could give, each under the placeholder that stands for it until then. */
export type References = Record<string, string>;

type Collection = 'environments' | 'components' | 'data' | 'models' | 'codes';

/** Something that must be looked up or registered before a job can name it. */
export type Need =
  /** With `datastore`, the asset is a dataset, which is registered from that datastore if it is missing. */
  | { kind: 'latest'; collection: Collection; name: string; datastore?: string | undefined }
  | { kind: 'environment'; environment: InlineEnvironment }
  | { kind: 'component'; component: Component }
  /** Code that is already in storage, or without `uri` a stand-in for no code. */
  | { kind: 'code'; uri?: string };

/** JSON with sorted keys, hashed: equal for equal values. */
export function digestOfFields(value: unknown): string {
  const sorted = (each: unknown): unknown =>
    typeof each === 'object' && each !== null && !Array.isArray(each)
      ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1)))
      : each;
  return hashJson(value, sorted);
}

/** Turns the names in a job file into the ids that go on the wire. */
export class Links {
  /** What was asked for and is not among the references, by placeholder. */
  readonly unmet = new Map<string, Need>();
  readonly #workspacePath: string;
  readonly #references: References;

  constructor(workspacePath: string, references: References) {
    this.#workspacePath = workspacePath;
    this.#references = references;
  }

  /** A compute's id, or undefined for serverless compute. */
  compute(reference: string | undefined): string | undefined {
    return computeName(reference) === undefined ? undefined : this.named('computes', reference);
  }

  /** The id of a resource that has no versions. */
  named(collection: 'computes' | 'datastores', reference: string | undefined): string | undefined {
    const name = reference?.replace(/^azureml:(?!\/\/)/, '');
    return name === undefined || /^(\/|azureml:|\$\{\{)/.test(name)
      ? name
      : `${this.#workspacePath}/${collection}/${name}`;
  }

  code(reference: string | undefined): string {
    if (reference === undefined) return this.#need('<code:none>', { kind: 'code' });
    const placeholder = `<code:${reference}>`;
    if (isLocal(reference)) return placeholder;
    if (reference.startsWith('https:')) return this.#need(placeholder, { kind: 'code', uri: reference });
    return this.#asset('codes', reference);
  }

  data(reference: string, type: string, datastore?: string): string {
    if (isLocal(reference)) return `<upload:${reference}>`;
    if (type === 'uri_folder') return this.#asset('data', reference, datastore?.replace(/^azureml:/, ''));
    return this.#asset(type.endsWith('_model') ? 'models' : 'data', reference);
  }

  environment(environment: string | InlineEnvironment): string {
    if (typeof environment === 'string') {
      // Azure finds its curated environments itself, labels and all.
      return environment.startsWith('azureml:AzureML-') ? environment : this.#asset('environments', environment);
    }
    const placeholder = `<environment:${environment.image ?? 'build'}#${digestOfFields(environment).slice(0, 16)}>`;
    return this.#need(placeholder, { kind: 'environment', environment });
  }

  component(component: string | Component): string {
    if (typeof component === 'string') return this.#asset('components', component);
    const placeholder = `<component:${component.name ?? component.type}#${digestOfFields(component).slice(0, 16)}>`;
    return this.#need(placeholder, { kind: 'component', component });
  }

  /** `azureml:name:3` and `azureml:name@latest` are the workspace's own. Addresses go out as they are. */
  #asset(collection: Collection, reference: string, datastore?: string): string {
    if (/^azureml:\/(?!\/)/.test(reference)) return reference.slice('azureml:'.length);
    const [, name, separator, version] = /^azureml:([^/:@]+)(?:([:@])(.+))?$/.exec(reference) ?? [];
    if (name === undefined) return reference;
    const container = `${this.#workspacePath}/${collection}/${name}`;
    if (separator === ':') return `${container}/versions/${version}`;
    if (version !== undefined && version !== 'latest') return `${container}/labels/${version}`;
    return this.#need(`${container}/versions/<latest>`, { kind: 'latest', collection, name, datastore });
  }

  #need(placeholder: string, need: Need): string {
    const id = own(this.#references, placeholder);
    if (id === undefined) this.unmet.set(placeholder, need);
    return id ?? placeholder;
  }
}

/** Azure names anonymous code and components with GUIDs. */
export const asGuid = (hash: string): string => hash.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
