// Where a job's outputs are, as addresses that a later job can read.
//
// Azure shows no address for an output that was sent without one. We then name it `azureml://jobs/JOB/outputs/NAME/paths/`,
// a form that is documented for models only (`how-to-manage-models` in MicrosoftDocs/azure-ai-docs). So a batch that has
// a `then` job gives each output a datastore path as it sends the job, and looks up the outputs of jobs that it did not send.

import pLimit from 'p-limit';
import { z } from 'zod';
import { inShortForm, readDatastorePath } from '../../core/base/datastore-path.ts';
import { mapValues } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import type { AzureJob, Data } from '../../core/job/job.ts';
import type { References } from '../jobs/links.ts';
import { DEFAULT_DATASTORE, storageAddressOf } from '../storage/datastore.ts';
import type { Connection } from '../transport/connection.ts';
import { DataPlanes } from '../transport/data-planes.ts';
import type { Reply } from '../transport/reply.ts';

const PARALLEL_CALLS = 16;

/** Azure fills in `${{name}}`, `${{output_name}}` and `${{default_datastore}}` in an output's path. */
const MACRO = /\$\{\{\s*(name|output_name|default_datastore)\s*\}\}/g;
export const DATASTORE_MACRO = /\$\{\{\s*default_datastore\s*\}\}/;
const UNPLACED = /^azureml:\/\/jobs\/([^/]+)\/outputs\/([^/]+)\/paths\/$/;

/** The path for an output that has none. It is the same place that Azure would choose. */
const USUAL_PATH = 'azureml://datastores/${{default_datastore}}/paths/azureml/${{name}}/${{output_name}}';

/**
 * The key of the default datastore among the references of a revision that has a `then` job. A revision without this
 * key leaves its outputs' places to Azure.
 */
export const DEFAULT_DATASTORE_KEY = '<default datastore>';

export const fillPath = (path: string, values: Record<string, string | undefined>): string =>
  path.replace(MACRO, (macro, key: string) => values[key] ?? macro);

/** What `${{default_datastore}}` stands for in a pipeline that has this setting. */
export const datastoreNamedBy = (setting: string | null | undefined): string | undefined =>
  setting?.replace(/^.*[:/]/, '');

/** The job's outputs with their paths filled in. We do that ourselves, since Azure may show a path as it was sent. */
export function placedOutputs(job: AzureJob, jobName: string, references: References): AzureJob['outputs'] {
  const ofWorkspace = references[DEFAULT_DATASTORE_KEY];
  if (!ofWorkspace) return job.outputs;
  const ofPipeline = job.type === 'pipeline' ? datastoreNamedBy(job.settings?.default_datastore) : undefined;
  // Each trial of a sweep or of AutoML writes under its own name, and which is the best is known only at the end.
  const hasTrials = job.type === 'sweep' || job.type === 'automl';
  const paths = Object.values(job.outputs ?? {}).map((output) => (output as Data).path);

  return mapValues(job.outputs, (output, outputName) => {
    if (typeof output === 'string') return output;
    const isData = /^uri_|^mltable$|_model$/.test(output.type ?? 'uri_folder') && outputName !== 'default';
    const given = isData && !hasTrials ? USUAL_PATH + (output.type === 'uri_file' ? '' : '/') : undefined;
    // In a pipeline Azure puts a step's name for `${{name}}`, which keeps apart the outputs that have one path.
    const isShared = job.type === 'pipeline' && output.path && paths.filter((path) => path === output.path).length > 1;
    const values: Record<string, string | undefined> = {
      name: hasTrials ? undefined : isShared ? `${jobName}/${outputName}` : jobName,
      output_name: outputName,
      default_datastore: ofPipeline ?? ofWorkspace,
    };
    const path = output.path ?? given;
    return path ? { ...output, path: fillPath(path, values) } : output;
  });
}

const datastoresPage = z.object({
  value: z.array(z.object({ name: z.string(), properties: z.object({ isDefault: z.boolean().nullish() }) })),
});

export const DEFAULT_DATASTORE_CALL = { url: '/datastores', query: { isDefault: 'true' } };

export function readDefaultDatastore(reply: Reply): string | undefined {
  const page = reply.kind === 'accepted' ? datastoresPage.safeParse(reply.body).data : undefined;
  return page?.value.find(({ properties }) => properties.isDefault)?.name;
}

export const defaultDatastore = async (connection: Connection): Promise<string> =>
  readDefaultDatastore(await connection.call(DEFAULT_DATASTORE_CALL)) ?? DEFAULT_DATASTORE;

const runData = z.object({
  runMetadata: z.object({ outputs: z.record(z.string(), z.object({ assetId: z.string().nullish() })).nullish() }),
});
const resolvedUris = z.object({ values: z.record(z.string(), z.object({ uri: z.string().nullish() }).nullable()) });

/** Turns the addresses that results hold into datastore paths. It remembers what is the same for every job. */
export class OutputFinder {
  readonly #connection: Connection;
  readonly #planes: DataPlanes;
  readonly #inTurn = pLimit(PARALLEL_CALLS);
  readonly #storages = new Map<string, Promise<string | undefined>>();
  #datastore: Promise<string> | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#planes = new DataPlanes(connection);
  }

  /**
   * The datastore path of an output. An output that Azure does not place, such as a model, keeps its job's name. Throws
   * if Azure cannot be asked.
   */
  async find(uri: string): Promise<string> {
    const [, job, output = ''] = UNPLACED.exec(uri) ?? [];
    if (job) return (await this.#inTurn(() => this.#lookUp(job, output))) ?? uri;
    if (!DATASTORE_MACRO.test(uri)) return uri;
    this.#datastore ??= defaultDatastore(this.#connection);
    return uri.replace(DATASTORE_MACRO, await this.#datastore);
  }

  /** Like `find`, as an address that means the same in every workspace. Throws a Problem if there is none. */
  async findInStorage(uri: string): Promise<string> {
    const found = await this.find(uri);
    const { datastore, path } = readDatastorePath(found) ?? {};
    if (datastore && !this.#storages.has(datastore))
      this.#storages.set(datastore, storageAddressOf(this.#connection, datastore));
    const storage = datastore && (await this.#storages.get(datastore));
    if (storage) return storage + path;
    const message = `The output ${found} is in the workspace ${this.#connection.workspace.name}, and has no storage address.`;
    const remedy = "Run its job in the batch's own workspace, or give the output a path in Blob Storage.";
    throw new Problem('invalid', { code: 'tied_to_workspace', message, remedy });
  }

  /** Like `find`, for an output that we read ourselves: where Azure does not say, its usual place is worth a try. */
  async findOrGuess(uri: string): Promise<string> {
    const found = UNPLACED.test(uri) ? await this.find(uri).catch(() => uri) : uri;
    const [, name, output] = UNPLACED.exec(found) ?? [];
    return this.find(name ? fillPath(USUAL_PATH, { name, output_name: output }) : found);
  }

  /** Asks where an output is, as `get_job_output_uris_from_dataplane` in azure-ai-ml's `_job_ops_helper.py` does. */
  async #lookUp(job: string, output: string): Promise<string | undefined> {
    const run = await this.#post('history', '/rundata', { runId: job, selectRunMetadata: true }, runData);
    const id = run?.runMetadata.outputs?.[output]?.assetId;
    if (!id) return undefined;
    const resolved = await this.#post('data', '/dataversion/batchGetResolvedUris', { values: [id] }, resolvedUris);
    const uri = resolved?.values[id]?.uri;
    return uri ? inShortForm(uri) : undefined;
  }

  async #post<T>(service: 'history' | 'data', url: string, body: object, schema: z.ZodType<T>): Promise<T | undefined> {
    const reply = await this.#planes.send(service, { method: 'POST', url, body }, (call) =>
      this.#connection.call(call),
    );
    if (reply.kind === 'failed') {
      throw new Problem('unavailable', { code: reply.why, message: reply.message, remedy: reply.remedy });
    }
    return reply.kind === 'accepted' ? schema.safeParse(reply.body).data : undefined;
  }
}
