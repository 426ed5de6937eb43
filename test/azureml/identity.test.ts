import { expect, it } from 'vitest';
import { Credential } from '../../src/azureml/auth/credential.ts';
import { Workspace } from '../../src/azureml/workspace.ts';
import { seededRandom } from '../../src/core/base/random.ts';
import { systemClock } from '../../src/support/clock.ts';
import { bodiesOf, JOB, readFiles, recordedWorkspace } from '../spec/support.ts';
import { VirtualClock } from '../support/doubles/virtual-clock.ts';

const TOKEN = { token: 't', expiresOnTimestamp: Infinity };
const PRINCIPAL = { AZURE_TENANT_ID: 'tenant', AZURE_CLIENT_ID: 'client', AMLHERD_CLIENT_SECRET: 'secret' };

/** A stand-in for @azure/identity, in which each kind of credential fails unless `behave` says otherwise. */
function signIn({ behave = {}, variables = {}, prompt = undefined } = {}) {
  const opened = [];
  const kind = (name) =>
    function (...args) {
      opened.push([name, ...args]);
      this.getToken = async () =>
        behave[name] ? behave[name](...args) : Promise.reject(new Error(`${name}\nsays no`));
    };
  const library = new Proxy({}, { get: (_, name) => kind(name.replace('Credential', '')) });
  const clock = new VirtualClock();
  const credential = new Credential({ library, variables, prompt, clock, authorityHost: 'https://authority' });
  return { credential, opened, get: () => clock.run(credential.getToken('scope')) };
}

it('says why each way failed, and shows no device code without a terminal', async () => {
  const { get } = signIn({
    variables: { AZURE_CLIENT_SECRET: 's' },
    behave: { ManagedIdentity: () => new Promise(() => {}) },
  });
  expect((await get().catch((error) => error)).message.trim().split(/\n */)).toEqual([
    'service principal: it lacks AZURE_TENANT_ID, AZURE_CLIENT_ID',
    'az login: AzureCli says no',
    'managed identity: no answer within 8s',
    'device code: there is no terminal to show one in',
  ]);
});

it("uses a service principal in its cloud's authority, and then no other way", async () => {
  const { get, opened } = signIn({ variables: PRINCIPAL, behave: { AzureCli: () => TOKEN } });
  await expect(get()).rejects.toThrow('service principal: ClientSecret says no');
  expect(opened).toEqual([['ClientSecret', 'tenant', 'client', 'secret', { authorityHost: 'https://authority' }]]);
});

it('keeps to the way that worked', async () => {
  const behave = { ManagedIdentity: () => TOKEN };
  const { get, credential, opened } = signIn({ behave, variables: { AZURE_CLIENT_ID: 'assigned' } });
  expect([await get(), await get(), credential.way]).toEqual([TOKEN, TOKEN, 'managed identity']);
  expect(opened).toEqual([
    ['AzureCli', {}],
    ['ManagedIdentity', { clientId: 'assigned' }],
  ]);
});

it('shows a device code in a terminal, as a last resort', async () => {
  const shown = [];
  const DeviceCode = ({ userPromptCallback }) => userPromptCallback({ message: 'Enter ABC' }) ?? TOKEN;
  await signIn({ behave: { DeviceCode }, prompt: (message) => void shown.push(message) }).get();
  expect(shown).toEqual(['Enter ABC']);
});

it.each([
  ['gives one token for every audience', async () => TOKEN],
  ['has none for Azure ML', async (scope) => (scope.includes('ml.azure') ? Promise.reject(new Error('No')) : TOKEN)],
])('sends a pipeline with no user token if the credential %s', async (_, getToken) => {
  const { workspace, endpoint, puts } = await recordedWorkspace();
  const options = { workspace: workspace.id, endpoint, clock: systemClock, random: seededRandom(1), isPersonal: true };
  await new Workspace({ ...options, credential: { getToken } }).jobs.put('a', { jobType: 'Pipeline' }, 0, Infinity);
  expect(puts(/jobs/).map(({ headers }) => headers['x-azureml-token'])).toEqual([undefined]);
});

const asUser = { identity: { type: 'user_identity' } };

it.each([
  ['a user_identity job', { ...JOB, ...asUser }, true, 'https://ml.azure.com/.default'],
  [
    'a pipeline with such a step',
    { type: 'pipeline', jobs: { a: { ...JOB, ...asUser } } },
    true,
    'https://ml.azure.com/.default',
  ],
  ['any other pipeline', { type: 'pipeline', jobs: { a: JOB } }, true, 'https://ml.azure.com/.default'],
  ["no pipeline, if it is the app's", { type: 'pipeline', jobs: { a: JOB } }, false, undefined],
  ['no other job', JOB, true, undefined],
  ["no job, if it is the app's", { ...JOB, ...asUser }, false, undefined],
])('lends its token to %s', async (_, job, isPersonal, token) => {
  const { workspace, endpoint, puts } = await recordedWorkspace();
  const credential = { getToken: async (scope) => ({ ...TOKEN, token: scope }) };
  const options = {
    workspace: workspace.id,
    endpoint,
    credential,
    isPersonal,
    clock: systemClock,
    random: seededRandom(1),
  };
  await new Workspace(options).jobs.put('a', bodiesOf(await readFiles(JSON.stringify({ job })))[0], 0, Infinity);
  expect(puts(/jobs/).map(({ headers }) => headers['x-azureml-token'])).toEqual([token]);
});
