import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { expect, it } from 'vitest';
import { resolveReferences } from '../../src/azureml/assets/references.ts';
import { contentHash, takeSnapshot } from '../../src/azureml/assets/snapshot.ts';
import { uploadLocalFiles } from '../../src/azureml/assets/upload.ts';
import { jobBody } from '../../src/azureml/jobs/job-body.ts';
import { localFileFields } from '../../src/core/job/file-fields.ts';
import { parseBatch, readBatch } from '../../src/spec/read-batch.ts';
import { describeOutside, outside } from '../support/outside-files.ts';
import { schemaErrors } from './azure-schema.ts';
import { recordedWorkspace } from './support.ts';

const WORKSPACE = /\/subscriptions\/[^/]+\/resourceGroups\/[^/]+\/providers\/[^/]+\/workspaces\/[^/]+/g;

/** Sends a job file as `run` would, and gives what reached the server. */
async function send(file) {
  const newest = ({ url }) =>
    url.searchParams.get('$top') === '1' && { body: { value: [{ id: `${url.pathname}/<latest>` }] } };
  const { connection, puts } = await recordedWorkspace({ answer: newest });
  const isSweep = /^type: sweep/m.test(readFileSync(file, 'utf8'));
  const local = await readBatch(file, { set: isSweep ? { native: 'true' } : {} });
  const batch = await uploadLocalFiles(local, connection);
  const references = await resolveReferences(batch, connection);
  const context = { workspacePath: connection.path, references, name: '<name>', batch: { id: 'b', name: '<cwd>' } };
  const properties = jobBody(batch.jobs[0], { ...context, item: 0, attempt: 1, params: {}, tags: {}, checkpoint: [] });
  await connection.call({ method: 'PUT', url: '/jobs/one', body: { properties } });

  const received = (pattern) =>
    Object.fromEntries(puts(pattern).map(({ url, body }) => [url.pathname, JSON.parse(body).properties]));
  const [job] = Object.values(received(/\/jobs\/one$/));
  const [components, environments, codes] = [/\/components\//, /\/environments\//, /\/codes\//].map(received);
  return { local, batch, job, components, environments, codes };
}

/** Puts each id's content in its place, so that the two sides compare without sharing ids. */
function expand(value, contentOf) {
  return JSON.parse(JSON.stringify(value), (_, each) => {
    if (typeof each !== 'string') return each;
    const content = contentOf(each.replace(/^azureml:(?=[/<])/, ''));
    return content
      ? expand({ prefixed: each.startsWith('azureml:'), content }, contentOf)
      : each.replace(WORKSPACE, 'WS');
  });
}

function ours({ job, components, environments, codes }) {
  const contentOf = (id) => {
    const hash = codes[id]?.properties.hash_sha256;
    return components[id]?.componentSpec ?? environments[id] ?? (hash && `code ${hash}`);
  };
  const text = JSON.stringify(expand(job, contentOf))
    .replace(/azureml:\/\/datastores\/workspaceblobstore\/paths\/LocalUpload\/(\w+)\//g, 'upload $1 ')
    .replace(/"contextUri":"http:[^"]*\/LocalUpload\/\w+\/([^"/]*)\/"/g, '"contextUri":"$1"');
  return JSON.parse(text);
}

async function theirs(sentFile, { local, codes }) {
  let text = readFileSync(sentFile, 'utf8');
  const hashes = [];
  for (const site of localFileFields(local.jobs)) {
    const hash = await contentHash(await takeSnapshot(site.local));
    const path = relative(dirname(sentFile), site.local).replace(/^(?!\.\.\/)(?=.)/, './') || '.';
    hashes.push(hash);
    text = text.replaceAll(`<code:${path}>`, `<code ${hash}>`);
    text = text.replaceAll(`<upload:${path}>`, `upload ${hash} ${path.split('/').at(-1)}`);
  }
  const standIn = Object.values(codes).find(({ properties }) => !hashes.includes(properties.hash_sha256));
  const { job, components, environments } = JSON.parse(
    text.replaceAll('<code:none>', `<code ${standIn?.properties.hash_sha256}>`),
  );
  return expand(job, (id) => components[id] ?? environments[id] ?? /^<(code \w+)>$/.exec(id)?.[1]);
}

const MAY_BE_EMPTY = /^(properties|tags|inputs|outputs|environment_?variables)$/i;
const MAY_BE_ZERO = /^(slack_?amount|slack_?factor|delay_?evaluation|evaluation_?interval|parameter_?server_?count)$/i;

/** Takes out what the corpus's SOURCES.md calls noise, and what amlherd adds. */
function withoutNoise(job) {
  return JSON.parse(JSON.stringify(job), (key, value) => {
    if (/^(_source|\$schema|sourceJobId|isArchived|AMLHERD_.*)$/.test(key)) return undefined;
    if (MAY_BE_EMPTY.test(key) && Object.keys(value).length === 0) return undefined;
    if (MAY_BE_ZERO.test(key) && value === 0) return undefined;
    // The SDK sends a sweep's goal and rule in lower case, which the schema does not allow.
    // These were recorded with azure-ai-ml 1.4, which sent a step's identity as its YAML has it. 1.28 does not.
    if (key === 'identity' && value.type === 'user_identity') return { identity_type: 'UserIdentity' };
    if (key === 'goal' || key === 'rule') return value.toLowerCase();
    for (const [name, step] of key === 'jobs' ? Object.entries(value) : []) {
      const spec = (step.componentId ?? step.trial?.componentId)?.content;
      if (spec?.display_name === name) delete spec.display_name;
    }
    return value;
  });
}

describeOutside("Microsoft's job files", () => {
  const index = readFileSync(outside('corpus/jobs/INDEX.tsv'), 'utf8');
  const extra = readdirSync(outside('corpus/jobs/extra')).filter((name) => name.endsWith('.sent.json'));
  const files = [...index.match(/\S+\.ya?ml/g), ...extra.map((name) => `extra/${name.replace('sent.json', 'yml')}`)];
  const sentFileOf = (file) => outside(`corpus/jobs/${file.replace(/\.ya?ml$/, '.sent.json')}`);

  it('are all here', () => {
    expect([files.length, files.map(sentFileOf).filter(existsSync).length]).toEqual([57, 41]);
  });

  it('are judged by a schema that can fail', () => {
    const job = { jobType: 'Command', command: 'a', environmentId: 'e', inputs: { x: { jobInputType: 'uri_file' } } };
    expect(schemaErrors('JobBaseProperties', job)).not.toEqual([]);
  });

  it.each(files)('%s reaches the server as az ml sends it', async (file) => {
    const sent = await send(outside(`corpus/jobs/${file}`));

    // The SDK sends a job's empty input, which the schema forbids. So do we.
    const inputs = Object.entries(sent.job.inputs ?? {}).filter(([, { value }]) => value !== '');
    expect(schemaErrors('JobBaseProperties', { ...sent.job, inputs: Object.fromEntries(inputs) })).toEqual([]);
    for (const each of Object.values(sent.components)) {
      expect(schemaErrors('ComponentVersionProperties', each)).toEqual([]);
    }
    for (const each of Object.values(sent.environments)) {
      expect(schemaErrors('EnvironmentVersionProperties', each)).toEqual([]);
    }
    const stored = JSON.stringify(sent.batch);
    if (!stored.includes('user_identity')) expect(parseBatch(stored)).toEqual(sent.batch);
    if (!existsSync(sentFileOf(file))) return;
    expect(withoutNoise(ours(sent))).toEqual(withoutNoise(await theirs(sentFileOf(file), sent)));
  });
});
