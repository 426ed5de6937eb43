// Holds the compiled template against the code. What the app needs is learned from the app, by running it.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { credentialFor } from '../../../src/azureml/connector.ts';
import { workspacePath } from '../../../src/core/base/workspace-id.ts';
import { LEVELS, logLine } from '../../../src/engine/log.ts';
import { QUEUES } from '../../../src/engine/services.ts';
import { servicesFromSettings } from '../../../src/hosting/deployed.ts';
import { blobService, queueService } from '../../../src/support/storage-account.ts';
import { app } from '../../support/app.ts';
import { build, predict } from './bicep.ts';

// No real credential is made. A managed identity's token says whose it is, and every other way fails.
vi.mock('@azure/identity', async (original) => {
  class Absent {
    getToken = () => Promise.reject(new Error('not in Azure'));
  }
  class ManagedIdentityCredential {
    constructor({ clientId }) {
      this.getToken = async () => ({ token: `token of ${clientId}`, expiresOnTimestamp: Infinity });
    }
  }
  return {
    ...Object.fromEntries(Object.keys(await original()).map((name) => [name, Absent])),
    ManagedIdentityCredential,
  };
});

const ROLES = {
  'b7e6dc6d-f1e8-4753-8033-0f276bb0955b': 'Storage Blob Data Owner',
  '974c5e8b-45b9-4653-ba55-5f855dd0fb88': 'Storage Queue Data Contributor',
  '0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3': 'Storage Table Data Contributor',
  'c6a89b2d-59bc-44d0-9896-0f6e12d7b80a': 'Storage Queue Data Message Sender',
  '3913510d-42f4-4e42-8a64-420c390055eb': 'Monitoring Metrics Publisher',
  'f6c7c914-8db3-469d-8ca1-694a8f32e121': 'AzureML Data Scientist',
};

/** Other ways to sign in, which a deployed app must do without, and what Azure sets by itself. */
const NOT_PROVIDED =
  /^(AMLHERD_(ARM_TOKEN|CLIENT_ID)|(AMLHERD|AZURE)_(TENANT_ID|CLIENT_SECRET|CLIENT_CERTIFICATE_\w+|FEDERATED_TOKEN_FILE)|(IDENTITY|MSI)_ENDPOINT|ACTIONS_ID_TOKEN_\w+)$/;

const AZD = {
  AZURE_ENV_NAME: 'team',
  AZURE_LOCATION: 'westeurope',
  AZURE_SUBSCRIPTION_ID: '00000000-0000-0000-0000-000000000001',
  AMLHERD_RESOURCE_GROUP: 'research',
  AMLHERD_WORKSPACE: 'lab',
};
const resources = predict(AZD);
const all = (type, among = resources) => among.filter((resource) => resource.type === `Microsoft.${type}`);
const namesOf = (type) => all(type).map(({ name }) => name.split('/').at(-1));
const [[site], [storage], [identity], [insights], [topic]] = [
  'Web/sites',
  'Storage/storageAccounts',
  'ManagedIdentity/userAssignedIdentities',
  'Insights/components',
  'EventGrid/systemTopics',
].map((type) => all(type));

/** Stands in for Azure, in the few expressions that only Azure can work out. */
function settle(value) {
  const endpoint =
    /^\[format\('https:\/\/\{0\}\.\{1\}\.\{2\}', '(\w+)', '(\w+)', environment\(\)\.suffixes\.storage\)\]$/;
  if (value === '[environment().resourceManager]') return 'https://management.azure.com/';
  if (value.startsWith(`[reference('${identity.id}'`) && value.endsWith('.clientId]')) return 'the app';
  return value.replace(endpoint, 'https://$1.$2.core.windows.net');
}

const settingsOf = ({ properties }) =>
  Object.fromEntries(properties.siteConfig.appSettings.map(({ name, value }) => [name, settle(value)]));
const settings = settingsOf(site);

function grantsOf(among) {
  return all('Authorization/roleAssignments', among).map(({ id, properties: { principalId, roleDefinitionId } }) => ({
    to: principalId.includes(topic.id) ? 'Event Grid' : /'identity-.*outputs\.principalId/.test(principalId) && 'app',
    role: ROLES[roleDefinitionId.split('/').at(-1)],
    on: /^\[extensionResourceId\('([^']+)'/.exec(id)[1],
  }));
}

it('builds and lints without a word, and with no registry module', () => {
  expect(build().outputs).toHaveProperty('AMLHERD_URL');
});

it('would not build with a misspelt property', () => {
  const misspell = (path) =>
    writeFileSync(path('app.bicep'), readFileSync(path('app.bicep'), 'utf8').replace('httpsOnly', 'httpOnly'));
  expect(() => build(misspell)).toThrow(/Warning.*httpOnly/);
});

it('is the Flex Consumption app on Node 22 that azure.yaml deploys to', () => {
  const { services } = parse(readFileSync('azure.yaml', 'utf8'));
  const [plan] = all('Web/serverfarms');
  const { runtime, deployment } = site.properties.functionAppConfig;
  expect(Object.keys(services)).toEqual([site.tags['azd-service-name']]);
  expect([site.properties.serverFarmId, plan.sku.tier]).toEqual([plan.id, 'FlexConsumption']);
  expect(runtime).toEqual({ name: 'node', version: '22' });
  expect(deployment.storage.value).toContain(`'${storage.name}', 'blob'`);
  expect(deployment.storage.value).toMatch(/^\[format\('\{0\}\/package'/);
  expect(namesOf('Storage/storageAccounts/blobServices/containers')).toContain('package');
});

it('has `azd down` refuse, since it could take the workspace with it', () => {
  const { posix } = parse(readFileSync('azure.yaml', 'utf8')).hooks.predown;
  expect(spawnSync(posix.shell, ['-c', posix.run]).status).toBe(1);
});

it('provides every setting that the app reads, and none that it does not', async () => {
  const read = new Set();
  const services = servicesFromSettings(new Proxy(settings, { get: (_, name) => read.add(name) && settings[name] }));
  const { connection } = await services.connect(services.defaultWorkspace());

  expect(connection.endpoint.origin).toBe('https://management.azure.com');
  expect([...read].filter((name) => !(name in settings) && !NOT_PROVIDED.test(name))).toEqual([]);
  const forTheHost = /^(AzureWebJobsStorage__|APPLICATIONINSIGHTS_)/;
  expect(Object.keys(settings).filter((name) => !read.has(name) && !forTheHost.test(name))).toEqual([]);
});

it('has the app reach its storage and its workspace as its identity, with keys off', async () => {
  const [blobs, queues] = [await blobService(settings), await queueService(settings)];
  for (const credential of [blobs.credential, queues.credential, await credentialFor(settings)]) {
    expect((await credential.getToken('scope')).token).toBe('token of the app');
  }
  expect(
    [blobs.url, queues.url, settings.AzureWebJobsStorage__tableServiceUri].map((url) => new URL(url).host),
  ).toEqual(['blob', 'queue', 'table'].map((service) => `${storage.name}.${service}.core.windows.net`));
  expect(Object.keys(site.identity.userAssignedIdentities)).toEqual([identity.id]);
  expect(storage.properties.allowSharedKeyAccess).toBe(false);
  expect(insights.properties.DisableLocalAuth).toBe(true);
});

it('makes every queue that the app reads or writes, in the account that its triggers name', () => {
  const triggers = app.functions('queueTrigger').map(({ trigger }) => trigger);
  const used = new Set([...triggers.map(({ queueName }) => queueName), ...Object.values(QUEUES)]);
  expect(new Set(namesOf('Storage/storageAccounts/queueServices/queues'))).toEqual(used);
  for (const { connection } of triggers) expect(settings[`${connection}__queueServiceUri`]).toContain(storage.name);
});

it('gives out the roles that this takes, and no other', () => {
  const workspace = workspacePath(servicesFromSettings(settings).defaultWorkspace());
  expect(workspace).toMatch(/-000000000001\/resourceGroups\/research\/.*\/lab$/);
  expect(grantsOf(resources)).toEqual([
    { to: 'app', role: 'Storage Blob Data Owner', on: storage.id },
    { to: 'app', role: 'Storage Queue Data Contributor', on: storage.id },
    { to: 'app', role: 'Storage Table Data Contributor', on: storage.id },
    { to: 'app', role: 'Monitoring Metrics Publisher', on: insights.id },
    { to: 'app', role: 'AzureML Data Scientist', on: workspace },
    { to: 'Event Grid', role: 'Storage Queue Data Message Sender', on: storage.id },
  ]);
});

it("sends the workspace's events to the queue that the app reads", () => {
  const [{ properties }] = all('EventGrid/systemTopics/eventSubscriptions');
  expect(topic.properties.source).toBe(workspacePath(servicesFromSettings(settings).defaultWorkspace()));
  expect(topic.id).toContain('/resourceGroups/research/');
  expect(properties.deliveryWithResourceIdentity.destination.properties).toMatchObject({
    resourceId: storage.id,
    queueName: QUEUES.jobEvents,
  });
});

it('alerts on lines that the app writes, and that the host keeps', () => {
  const watched = all('Insights/scheduledQueryRules').map(({ properties: { scopes, criteria } }) => {
    const [{ query, operator }] = criteria.allOf;
    const [, start] = /startswith_cs '(.*)'$/.exec(query);
    return [Object.keys(LEVELS).find((event) => logLine({ event }).startsWith(start)), operator, ...scopes];
  });
  expect(watched).toEqual([
    ['request.poisoned', 'GreaterThanOrEqual', insights.id],
    ['batch.silent', 'GreaterThanOrEqual', insights.id],
    ['sweep.finished', 'LessThan', insights.id],
  ]);
  const { logLevel, applicationInsights } = JSON.parse(readFileSync('host.json', 'utf8')).logging;
  expect([logLevel.Function, applicationInsights.samplingSettings.isEnabled]).toEqual(['Information', false]);
});

it('follows a workspace to another subscription, does without events, and mails its alerts', () => {
  const elsewhere = '00000000-0000-0000-0000-000000000002';
  const options = {
    AMLHERD_SUBSCRIPTION_ID: elsewhere,
    AMLHERD_JOB_EVENTS: 'off',
    AMLHERD_ALERT_EMAIL: 'a@example.com',
  };
  const others = predict({ ...AZD, ...options });
  const workspace = workspacePath(servicesFromSettings(settingsOf(all('Web/sites', others)[0])).defaultWorkspace());
  expect(workspace).toContain(elsewhere);
  expect(grantsOf(others).at(-1)).toEqual({ to: 'app', role: 'AzureML Data Scientist', on: workspace });
  expect(others.filter(({ type }) => type.includes('EventGrid'))).toEqual([]);
  expect(all('Insights/actionGroups', others)[0].properties.emailReceivers).toMatchObject([
    { emailAddress: 'a@example.com' },
  ]);
});
