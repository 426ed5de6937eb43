// A pack's job is made from the jobs that its items would have had. What those share stays in the job, and what sets
// each apart goes into the order for its runner.

import { deflateSync } from 'node:zlib';
import RUNNER from '#on-node/pack/runner.py';
import { mapValues, own, sum } from '../../core/base/objects.ts';
import { MINUTE, SECOND } from '../../core/base/time.ts';
import { PACK_OUTPUT } from '../../core/batch/pack.ts';
import { CANNOT, WRONG } from '../../core/batch/secrets.ts';
import { throughVariables } from '../../core/job/paths-in-commands.ts';
import { isPlainWord } from '../../core/job/shell.ts';
import { type ItemOrder, packFolder, type RunnerOrder } from '../../core/packs/protocol.ts';
import { isoDurationToMs } from '../jobs/jobs.ts';
import { isoDuration } from '../jobs/wire.ts';

type Texts = Record<string, string>;

/** The parts of a command job's body in which the items of one pack may differ. */
export interface ItemBody {
  command: string;
  environmentVariables?: Texts;
  inputs?: Record<string, { jobInputType: string; value?: string }>;
  outputs?: Record<string, { jobOutputType: string; uri?: string }>;
  limits?: { timeout: string };
  displayName?: string;
  description?: string;
  tags?: Texts;
  properties?: Texts;
}

export interface Member {
  item: number;
  name: string;
  body: ItemBody;
}

/** Linux allows a variable 128 kB. */
const VARIABLE_CHARACTERS = 100_000;

/** What a job may take beyond its items' own time limits, to start and to keep their files. */
const SLACK_MS = { job: 10 * MINUTE, item: 10 * SECOND };

/** The runner needs no installed package, so `-S` spares it their start-up hooks, which can take longer than Python itself. */
const LAUNCH = [
  `command -v python3 >/dev/null && exec python3 -I -S -c 'import base64,os;exec(base64.b64decode(os.environ["AMLHERD_PACK_RUNNER"]))'`,
  `echo '${CANNOT} its items run: a pack needs python3, and the image has none'`,
  `exit ${WRONG}`,
].join('; ');

const ENCODED_RUNNER = btoa(RUNNER);
const INPUT_OR_OUTPUT = /\$\{\{\s*(inputs|outputs)\.(\w+)\s*\}\}/g;

/** The datastore or the container in an address. One mount can reach only what is within that. */
const STORE = /^azureml:.*?\/paths\/|^\w+:\/\/[^/]+\/[^/]*\/?/s;

/** On a node `..` would lead out of a shared mount, so an address that has it is mounted as it stands. */
const storeOf = (uri: string): string => (!uri.includes('/..') && STORE.exec(uri)?.[0]) || uri;

function split({ inputs = {}, ...body }: ItemBody) {
  const { command, environmentVariables, outputs, limits, displayName, description, tags, properties, ...rest } = body;
  const entries = Object.entries(inputs);
  const literals = entries.flatMap(([name, { jobInputType, value = '' }]) =>
    jobInputType === 'literal' ? [[name, value] as const] : [],
  );
  const data = Object.fromEntries(entries.filter(([, { jobInputType }]) => jobInputType !== 'literal'));
  return { shared: { ...rest, inputs: data }, literals: Object.fromEntries(literals) };
}

/** Items can share a job if this is the same for them. */
export function kindOf(body: ItemBody): string {
  return JSON.stringify([split(body).shared, mapValues(body.outputs, ({ uri = '' }) => storeOf(uri))]);
}

export function outputsOf({ outputs = {} }: ItemBody): Texts | undefined {
  return Object.keys(outputs).length > 0 ? mapValues(outputs, ({ uri = '' }) => uri) : undefined;
}

/** The body of a pack's job, from members of one kind. `tags` are ours. */
export function packBody(name: string, members: Member[], told: Omit<RunnerOrder, 'items'>, tags: Texts): object {
  const bodies = members.map(({ body }) => body);
  const [first = { command: '' }] = bodies;
  const { shared } = split(first);
  const variables = commonTo(bodies.map((body) => body.environmentVariables));
  const mounts = mapValues(first.outputs, (_, output) => commonFolder(bodies.map((body) => placeOf(body, output))));
  const items = members.map((member) => orderOf(member, variables, mounts));
  const outputs = mapValues({ ...mounts, [PACK_OUTPUT]: packFolder(name) }, (uri) => ({
    jobOutputType: 'uri_folder',
    uri,
    mode: 'ReadWriteMount',
  }));
  // In a quoted here-document, nothing in a path that Azure puts there can be misread.
  const ports = [
    ...Object.keys(shared.inputs).map((key) => `inputs.${key}`),
    ...Object.keys(outputs).map((key) => `outputs.${key}`),
  ];
  const places = ports.map((port) => `${port}=\${{${port}}}\n`).join('');
  const { amlherd_item: _item, amlherd_attempt: _attempt, ...theirTags } = commonTo(bodies.map((body) => body.tags));
  const limitMs = sum(items, ({ limitMs = Infinity }) => limitMs + SLACK_MS.item) + SLACK_MS.job;
  return {
    ...shared,
    displayName: name,
    description: bodies.every(({ description }) => description === first.description) ? first.description : undefined,
    tags: { ...theirTags, ...tags },
    properties: commonTo(bodies.map((body) => body.properties)),
    command: `{ ${LAUNCH}; } 3<<'AMLHERD_MOUNTS'\n${places}AMLHERD_MOUNTS\n`,
    environmentVariables: { ...variables, AMLHERD_PACK_RUNNER: ENCODED_RUNNER, ...orderVariables({ ...told, items }) },
    outputs,
    limits: limitMs < Infinity ? { jobLimitsType: 'Command', timeout: isoDuration(limitMs / SECOND) } : undefined,
  };
}

function orderOf({ item, name, body }: Member, common: Texts, mounts: Texts): ItemOrder {
  const { shared, literals } = split(body);
  const isGiven = (text: string): boolean =>
    [...text.matchAll(INPUT_OR_OUTPUT)].every(([, side, key = '']) =>
      Object.hasOwn((side === 'inputs' ? { ...shared.inputs, ...literals } : body.outputs) ?? {}, key),
    );
  const outputs = mapValues(mounts, (mount, output) => placeOf(body, output).slice(mount.length));
  const oddlyPlaced = Object.entries(outputs).flatMap(([output, place]) =>
    place && !isPlainWord(place) ? output : [],
  );
  // This is what Azure does to a command: it drops `$[[…]]` unless its inputs are given, and quotes nothing.
  const command = throughVariables(body.command, 'output', oddlyPlaced)
    .replace(/\$\[\[(.*?)\]\]/gs, (_, optional: string) => (isGiven(optional) ? optional : ''))
    .replace(
      INPUT_OR_OUTPUT,
      (placeholder, side, key) => (side === 'inputs' ? own(literals, key) : undefined) ?? placeholder,
    );
  const variables = [
    ...Object.entries(literals).map(([key, value]) => [`AZURE_ML_INPUT_${key}`, value]),
    ...Object.entries(body.environmentVariables ?? {}).filter(([key]) => !Object.hasOwn(common, key)),
  ];
  return {
    item,
    name,
    command,
    variables: Object.fromEntries(variables),
    outputs,
    limitMs: isoDurationToMs(body.limits?.timeout ?? '') || undefined,
  };
}

/** The items are much alike, so their order shrinks to a few bytes for each. */
function orderVariables(order: RunnerOrder): Texts {
  const text = deflateSync(JSON.stringify(order)).toString('base64');
  const parts = Array.from({ length: Math.ceil(text.length / VARIABLE_CHARACTERS) }, (_, at) => [
    `AMLHERD_PACK_ORDER_${String(at).padStart(2, '0')}`,
    text.slice(at * VARIABLE_CHARACTERS, (at + 1) * VARIABLE_CHARACTERS),
  ]);
  return Object.fromEntries(parts);
}

function placeOf({ outputs }: ItemBody, output: string): string {
  const { uri = '', jobOutputType } = own(outputs, output) ?? {};
  return jobOutputType === 'uri_file' ? uri : uri.replace(/\/?$/, '/');
}

function commonFolder([first = '', ...others]: string[]): string {
  let folder = first.replace(/[^/]*$/, '');
  while (!others.every((place) => place.startsWith(folder))) folder = folder.replace(/[^/]*\/$/, '');
  return folder;
}

function commonTo([first = {}, ...others]: (Texts | undefined)[]): Texts {
  return Object.fromEntries(
    Object.entries(first).filter(([key, value]) => others.every((map) => own(map, key) === value)),
  );
}
