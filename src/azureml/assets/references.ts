import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { stringify } from 'yaml';
import { textsIn } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { axesOf, itemAt, knowsParams } from '../../core/batch/layout.ts';
import { partsOf } from '../../core/batch/stages.ts';
import { runsAtHome } from '../../core/batch/targets.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import type { AzureJob, InlineEnvironment, Job } from '../../core/job/job.ts';
import { hasVariables, isCommand, paramsIn } from '../../core/job/params.ts';
import { renderJob } from '../../core/job/render.ts';
import { product } from '../../core/space/grid.ts';
import { jobFields } from '../jobs/job-body.ts';
import { asGuid, digestOfFields, Links, type Need, type References } from '../jobs/links.ts';
import { componentSpec } from '../jobs/pipeline-body.ts';
import { camelKeys, spell, wireInput } from '../jobs/wire.ts';
import { DEFAULT_DATASTORE_KEY, defaultDatastore } from '../results/output-places.ts';
import { putBlob, within } from '../storage/blob-upload.ts';
import { ask } from '../transport/ask.ts';
import type { Connection } from '../transport/connection.ts';
import { asset, ensureCode, registerCode } from './code-asset.ts';
import { createMissingDataset } from './dataset.ts';
import { latestVersion } from './latest.ts';

/** The references are stored with the batch, and each takes a call to make. */
const MAX_REFERENCES = 2000;
const PARALLEL_CALLS = 8;

/**
 * Looks up each `@latest` and registers each inline environment and component, once, so that every item of a revision
 * runs the same thing. Names follow from content, so doing it again makes nothing new. `jobs` are the forms that the
 * batch's jobs take in this workspace, if it is not the batch's own.
 */
export async function resolveReferences(batch: Batch, connection: Connection, jobs?: AzureJob[]): Promise<References> {
  if (batch.stages) {
    // This is only a check. A stage resolves its own when it starts, since it may name what an earlier one registered.
    for (const part of partsOf(batch)) await resolveReferences(part, connection);
    return {};
  }
  const references: References =
    (batch.then ?? batch.stage ?? batch.pack) ? { [DEFAULT_DATASTORE_KEY]: await defaultDatastore(connection) } : {};
  const links = new Links(connection.path, references);
  if (batch.then && !jobs) jobFields(renderJob(batch.then, {}), links);
  // Where no job will run, only the data that they read need be known.
  const needsAll = jobs ?? (runsAtHome(batch) || batch.retry.rules.some(({ set }) => set?.compute));
  for (const job of jobs ?? formsOf(batch)) {
    if (needsAll) jobFields(job, links);
    else for (const input of Object.values(job.inputs ?? {})) wireInput(input, links);
    if (links.unmet.size > MAX_REFERENCES) throw tooMany();
  }
  // A component is registered in the round after the things that it names.
  while (links.unmet.size > 0) {
    const ready = [...links.unmet].filter(([, need]) => !waitsForOthers(need, links, connection.path, references));
    const ids = await pLimit(PARALLEL_CALLS).map(ready, ([, need]) => meet(need, links, connection));
    for (const [index, [placeholder]] of ready.entries()) {
      references[placeholder] = ids[index] ?? placeholder;
      links.unmet.delete(placeholder);
    }
  }
  return references;
}

const tooMany = (): Problem =>
  new Problem('invalid', {
    code: 'too_many_references',
    message: `The batch names more than ${MAX_REFERENCES} inline environments, components and latest versions.`,
    remedy: 'Name versions, as azureml:NAME:VERSION, or split the batch.',
  });

function* formsOf(batch: Batch): Generator<AzureJob> {
  for (const job of knowsParams(batch) ? batch.jobs : [])
    for (const params of tellingParams(batch, job)) yield renderJob(job, params);
}

/** The batch's jobs, rendered in enough forms to show all that they name, but for addresses that differ only in their paths. */
export function tellingForms(batch: Batch): AzureJob[] {
  const forms = new Map<string, AzureJob>();
  for (const job of formsOf(batch)) {
    const names = [...fileFieldsOf(job)].map(({ holder, key }) => holder[key]);
    const key = JSON.stringify([names, job.outputs]).replace(
      /(\/paths\/|:\/\/[^/"]*@[^/"]*\/)(?!amlherd\/)[^"]*/g,
      '$1',
    );
    if (!forms.has(key)) forms.set(key, job);
    if (forms.size > MAX_REFERENCES) break;
  }
  return [...forms.values()];
}

/** Enough sets of parameters to show every form that the job's references take, a retry rule's included. */
export function* tellingParams(batch: Batch, job: Job): Generator<Params> {
  const first = itemAt(batch, 0).params;
  yield first;
  for (const { holder, key, path: at } of fileFieldsOf(job)) {
    const texts = [...textsIn(holder[key], at)].filter(({ path }) => !isCommand(path) || !hasVariables(job, path));
    const isAddress = key === 'path' && /^\w+:\/\//.test(String(holder[key]));
    if (!isAddress)
      yield* varying(
        batch,
        texts.flatMap(({ text }) => paramsIn(text)),
        first,
      );
  }
  if (job.type === 'cluster') {
    const images = [...textsIn(job.spec)].filter(({ path }) => path.at(-1) === 'image');
    yield* varying(
      batch,
      images.flatMap(({ text }) => paramsIn(text)),
      first,
    );
  }
  for (const [name, input] of Object.entries(job.inputs ?? {})) {
    if (typeof input === 'object') yield* varying(batch, [name], first);
  }
}

/** Every combination of the named parameters, with the others as in `first`. */
export function* varying(batch: Batch, names: string[], first: Params): Generator<Params> {
  const axes = axesOf(batch).filter((axis) => axis.names.some((name) => names.includes(name)));
  if (axes.length === 0) return;
  const ruled = batch.retry.rules.map(({ set }) => set?.params).filter(Boolean);
  const { length, at } = product(axes);
  for (let index = 0; index < length; index++) {
    for (const changed of [{}, ...ruled]) yield { ...first, ...at(index), ...changed };
  }
}

/** Adds what a component needs to `links`, and says whether there was anything. */
function waitsForOthers(need: Need, links: Links, workspacePath: string, references: References): boolean {
  if (need.kind !== 'component') return false;
  const inner = new Links(workspacePath, references);
  componentSpec(need.component, inner);
  for (const [placeholder, each] of inner.unmet) links.unmet.set(placeholder, each);
  return inner.unmet.size > 0;
}

async function meet(need: Need, links: Links, connection: Connection): Promise<string> {
  const register = async (url: string, properties: object, what: string): Promise<string> => {
    const body = { properties: { isAnonymous: true, ...properties } };
    return (await ask(connection, { method: 'PUT', url, body }, asset, `register ${what}`)).id;
  };
  switch (need.kind) {
    case 'latest':
      return (
        (need.datastore && (await createMissingDataset(connection, need.name, need.datastore))) ||
        findLatest(connection, need.collection, need.name)
      );
    case 'environment': {
      const properties = environmentProperties(need.environment);
      const url = `/environments/CliV2AnonymousEnvironment/versions/${digestOfFields(properties).slice(0, 32)}`;
      return register(url, properties, 'an inline environment');
    }
    case 'component': {
      const spec = componentSpec(need.component, links);
      const url = `/components/azureml_anonymous/versions/${asGuid(digestOfFields(spec))}`;
      return register(url, { componentSpec: spec }, `the component ${need.component.name ?? 'of a step'}`);
    }
    case 'code':
      return need.uri ? registerCode(connection, digestOfFields(need.uri), need.uri) : ensureStandInCode(connection);
  }
}

function environmentProperties(environment: InlineEnvironment): object {
  const { image, conda_file, build, os_type, description, tags, inference_config } = environment;
  const condaStyle = { version: '1.1', sortMapEntries: true, indentSeq: false, lineWidth: 0 } as const;
  return {
    image,
    condaFile: conda_file && stringify(conda_file, condaStyle),
    build: build && { contextUri: build.path, dockerfilePath: build.dockerfile_path },
    osType: spell(os_type),
    description,
    tags,
    inferenceConfig: camelKeys(inference_config),
  };
}

async function findLatest(connection: Connection, collection: string, name: string): Promise<string> {
  const latest = await latestVersion(connection, collection, name);
  if (latest) return latest.id;
  throw new Problem('invalid', {
    code: 'missing_asset',
    place: `azureml:${name}@latest`,
    message: `The workspace has no ${JSON.stringify(name)} among its ${collection}.`,
    remedy: 'Check the name, or create it first.',
  });
}

function ensureStandInCode(connection: Connection): Promise<string> {
  const [path, text] = ['no-code.txt', 'This step has no code of its own.\n'];
  const hash = createHash('sha256').update(`1#${path}#${text.length}${text}`).digest('hex');
  return ensureCode(connection, hash, (folder) => putBlob(connection, within(folder, path), Buffer.from(text)));
}
