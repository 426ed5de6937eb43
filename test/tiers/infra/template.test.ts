// Holds the compiled template against the code. What the app needs is learned from the app, by running it.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { credentialFor } from '../../../src/azureml/connector.ts';
import { workspacePath } from '../../../src/core/base/workspace-id.ts';
import { LEVELS, logLine } from '../../../src/engine/log.ts';
import { QUEUES } from '../../../src/engine/services.ts';
import { deployedServices } from '../../../src/hosting/deployed.ts';
import { blobService, queueService } from '../../../src/support/storage-account.ts';
import { app } from '../../support/app.ts';
import { build, evaluate, predict, replacing, storageOf } from './bicep.ts';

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
  'ba92f5b4-2d11-453d-a403-e96b0029c9fe': 'Storage Blob Data Contributor',
  'b7e6dc6d-f1e8-4753-8033-0f276bb0955b': 'Storage Blob Data Owner',
  '974c5e8b-45b9-4653-ba55-5f855dd0fb88': 'Storage Queue Data Contributor',
  '0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3': 'Storage Table Data Contributor',
  'c6a89b2d-59bc-44d0-9896-0f6e12d7b80a': 'Storage Queue Data Message Sender',
  '3913510d-42f4-4e42-8a64-420c390055eb': 'Monitoring Metrics Publisher',
  'f6c7c914-8db3-469d-8ca1-694a8f32e121': 'AzureML Data Scientist',
};

/** Other ways to sign in, which a deployed app must do without, and what Azure sets by itself. */
const NOT_PROVIDED =
  /^(AMLHERD_(ARM_TOKEN|CLIENT_ID)|(AMLHERD|AZURE)_(TENANT_ID|CLIENT_SECRET|CLIENT_CERTIFICATE_\w+|FEDERATED_TOKEN_FILE)|(IDENTITY|MSI)_ENDPOINT|WEBSITE_HOSTNAME|ACTIONS_ID_TOKEN_\w+)$/;

const AZD = {
  AZURE_ENV_NAME: 'team',
  AZURE_LOCATION: 'westeurope',
  AZURE_SUBSCRIPTION_ID: '00000000-0000-0000-0000-000000000001',
  AMLHERD_RESOURCE_GROUP: 'research',
  AMLHERD_WORKSPACE: 'lab',
};
const idOf = (group, path = '') =>
  `/subscriptions/${AZD.AZURE_SUBSCRIPTION_ID}/resourceGroups/${group}${path && `/providers/Microsoft.${path}`}`;
const WORKSPACE = idOf('research', 'MachineLearningServices/workspaces/lab');
const NETWORK = idOf('network', 'Network/virtualNetworks/main');
const LAKE = idOf('data', 'Storage/storageAccounts/lake');
const SUBNETS = { AMLHERD_SUBNET: `${NETWORK}/subnets/app`, AMLHERD_ENDPOINT_SUBNET: `${NETWORK}/subnets/endpoints` };
const EVENTS = { AMLHERD_JOB_EVENTS: 'on', AMLHERD_BLOB_EVENTS: `${LAKE}/blobServices/default/containers/landing` };

/** Gives a way to find what `azd up` would make, by type. */
function deployment(variables) {
  const resources = predict({ ...AZD, ...variables });
  return (type) => resources.filter((resource) => !type || resource.type === `Microsoft.${type}`);
}

const first = deployment({ ...EVENTS, AZURE_PRINCIPAL_ID: 'the deployer' });
const closed = deployment({ ...SUBNETS, AZURE_PRINCIPAL_ID: 'the deployer' });
const [[group], [storage], [identity], [insights]] = [
  'Resources/resourceGroups',
  'Storage/storageAccounts',
  'ManagedIdentity/userAssignedIdentities',
  'Insights/components',
].map(first);
/** What azd keeps of the first deployment's outputs. */
const AGAIN = { AMLHERD_APP: identity.name, AZURE_RESOURCE_GROUP: group.name };

/** Stands in for Azure, in the few expressions that only Azure can work out. */
function settle(value) {
  const endpoint =
    /^\[format\('https:\/\/\{0\}\.\{1\}\.\{2\}', '(\w+)', '(\w+)', environment\(\)\.suffixes\.storage\)\]$/;
  if (value === '[environment().resourceManager]') return 'https://management.azure.com/';
  if (value.startsWith(`[reference('${identity.id}'`) && value.endsWith('.clientId]')) return 'the app';
  return value.replace(endpoint, 'https://$1.$2.core.windows.net');
}

const settingsOf = (all) =>
  Object.fromEntries(
    all('Web/sites')[0].properties.siteConfig.appSettings.map(({ name, value }) => [name, settle(value)]),
  );

function grantsOf(all) {
  return all('Authorization/roleAssignments').map(({ id, properties: { principalId, roleDefinitionId } }) => ({
    to: /'identity-.*outputs\.principalId/.test(principalId)
      ? 'app'
      : (/systemTopics\/([\w-]+)/.exec(principalId)?.[1] ?? principalId),
    role: ROLES[roleDefinitionId.split('/').at(-1)],
    on: /^\[extensionResourceId\('([^']+)'/.exec(id)?.[1] ?? id.split('/providers/Microsoft.Authorization')[0],
  }));
}

const sendersOf = (all) =>
  grantsOf(all)
    .filter(({ role, on }) => role === 'Storage Queue Data Message Sender' && on === storage.id)
    .map(({ to }) => to);

it('builds and lints without a word, and with no registry module', () => {
  const { outputs, parameters } = build();
  expect(outputs).toHaveProperty('AMLHERD_URL');
  expect(parameters.channels.type).toBe('securestring');
  expect(Object.keys(JSON.parse(readFileSync('infra/main.parameters.json', 'utf8')).parameters).sort()).toEqual(
    Object.keys(parameters).sort(),
  );
});

it('would not build with a misspelt property', () => {
  expect(() => build(replacing('app.bicep', 'httpsOnly', 'httpOnly'))).toThrow(/Warning.*httpOnly/);
});

it('has `azd down` refuse, since it could take the workspace with it', () => {
  const { posix } = parse(readFileSync('azure.yaml', 'utf8')).hooks.predown;
  expect(spawnSync(posix.shell, ['-c', posix.run]).status).toBe(1);
});

describe.each([
  ['with no subnet', first],
  ['in a subnet', closed],
])('%s', (_, all) => {
  const [site] = all('Web/sites');
  const settings = settingsOf(all);
  const namesOf = (type) => all(type).map(({ name }) => name.split('/').at(-1));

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

  it('provides every setting that the app reads, and none that it does not', async () => {
    const read = new Set();
    const services = deployedServices(new Proxy(settings, { get: (_, name) => read.add(name) && settings[name] }));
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
    const workspace = workspacePath(deployedServices(settings).defaultWorkspace());
    expect(workspace).toBe(WORKSPACE);
    expect(grantsOf(all)).toEqual([
      { to: 'app', role: 'Storage Blob Data Owner', on: storage.id },
      { to: 'app', role: 'Storage Queue Data Contributor', on: storage.id },
      { to: 'app', role: 'Storage Table Data Contributor', on: storage.id },
      { to: 'the deployer', role: 'Storage Blob Data Contributor', on: storage.id },
      { to: 'the deployer', role: 'Storage Queue Data Contributor', on: storage.id },
      { to: 'app', role: 'Monitoring Metrics Publisher', on: insights.id },
      { to: 'app', role: 'AzureML Data Scientist', on: WORKSPACE },
      { to: 'app', role: 'Storage Blob Data Contributor', on: storageOf('lab') },
    ]);
  });

  it('protects the ledger from deletion, and keeps no copy of each write', () => {
    expect(all('Authorization/locks')).toMatchObject([
      { id: expect.stringContaining(storage.id), properties: { level: 'CanNotDelete' } },
    ]);
    expect(all('Storage/storageAccounts/blobServices')[0].properties).toEqual({
      containerDeleteRetentionPolicy: { enabled: true, days: 30 },
    });
  });
});

describe('the resource group', () => {
  it('is not named by the environment, so `azd env new ml` cannot take over `rg-ml`', () => {
    const all = deployment({ AZURE_ENV_NAME: 'ml', AMLHERD_RESOURCE_GROUP: 'rg-ml', AZURE_RESOURCE_GROUP: 'rg-ml' });
    expect(all('Resources/resourceGroups').map(({ name }) => name)).toEqual([`rg-${all('Web/sites')[0].name}`]);
    expect(
      all()
        .filter(({ id }) => id.includes('/rg-ml/'))
        .map(({ type }) => type),
    ).toEqual(['Microsoft.Authorization/roleAssignments']);
  });

  it('of release 0.1.0 keeps its resources, and is itself left as it is', () => {
    const all = deployment({ ...AGAIN, AZURE_RESOURCE_GROUP: 'rg-team' });
    expect(all('Resources/resourceGroups')).toEqual([]);
    expect(all('Storage/storageAccounts')[0].id).toBe(storage.id.replace(group.name, 'rg-team'));
  });
});

describe('a subnet', () => {
  const hosts = Object.entries(settingsOf(closed)).flatMap(([name, value]) =>
    name.endsWith('ServiceUri') ? new URL(value).host : [],
  );
  const zoneOf = ({ name }) =>
    name.replace(
      /^\[format\('\{0\}\.\{1\}', '(\w+)', format\('privatelink\.\{0\}\.\{1\}', '(\w+)', .*/,
      '$1.$2.core.windows.net',
    );

  it('closes the storage account, and gives each service that the app uses an endpoint and a name', () => {
    const isOpen = (all) => all('Storage/storageAccounts')[0].properties.networkAcls.defaultAction === 'Allow';
    expect([isOpen(first), isOpen(closed)]).toEqual([true, false]);
    expect(first().filter(({ type }) => type.includes('Network'))).toEqual([]);
    expect(closed('Web/sites')[0].properties.virtualNetworkSubnetId).toBe(SUBNETS.AMLHERD_SUBNET);
    expect(closed('Network/privateEndpoints').map(({ properties }) => properties)).toMatchObject(
      hosts.map((host) => ({
        subnet: { id: SUBNETS.AMLHERD_ENDPOINT_SUBNET },
        privateLinkServiceConnections: [
          { properties: { privateLinkServiceId: storage.id, groupIds: [host.split('.')[1]] } },
        ],
      })),
    );
    expect(closed('Network/privateDnsZones').map(zoneOf)).toEqual(hosts);
    const linked = closed('Network/privateDnsZones/virtualNetworkLinks').map(
      ({ properties }) => properties.virtualNetwork.id,
    );
    expect(linked).toEqual(hosts.map(() => NETWORK));
  });

  it("can use the company's own DNS zones", () => {
    const all = deployment({ ...SUBNETS, AMLHERD_DNS_GROUP: idOf('dns') });
    expect(all('Network/privateDnsZones')).toEqual([]);
    expect(
      all('Network/privateEndpoints/privateDnsZoneGroups').map(
        ({ properties }) => properties.privateDnsZoneConfigs[0].properties.privateDnsZoneId,
      ),
    ).toEqual(hosts.map((host) => expect.stringMatching(`${idOf('dns')}'.*'${host.split('.')[1]}'`)));
  });
});

describe('Event Grid', () => {
  const deliveriesOf = (all) => all('EventGrid/systemTopics/eventSubscriptions');

  it('has no part in the first deployment, whatever is asked', () => {
    expect(first().filter(({ type }) => type.includes('EventGrid'))).toEqual([]);
  });

  it("then sends the workspace's events, and a container's, to the queues that the app reads", () => {
    const all = deployment({ ...AGAIN, ...EVENTS });
    const topics = all('EventGrid/systemTopics');
    expect(topics.map(({ id, properties }) => [id.split('/')[4], properties.source])).toEqual([
      ['research', WORKSPACE],
      ['data', LAKE],
    ]);
    expect(sendersOf(all)).toEqual(topics.map(({ name }) => name));
    const [jobs, blobs] = deliveriesOf(all).map(({ properties }) => ({
      ...properties.filter,
      ...properties.deliveryWithResourceIdentity.destination.properties,
    }));
    expect(jobs).toMatchObject({ resourceId: storage.id, queueName: QUEUES.jobEvents });
    expect(blobs).toMatchObject({
      resourceId: storage.id,
      queueName: QUEUES.blobEvents,
      subjectBeginsWith: '/blobServices/default/containers/landing/',
      queueMessageTimeToLiveInSeconds: -1,
    });
  });

  it('uses topics that exist, and does not change them', () => {
    const all = deployment({
      ...AGAIN,
      ...EVENTS,
      AMLHERD_JOB_EVENTS_TOPIC: 'runs',
      AMLHERD_BLOB_EVENTS_TOPIC: 'scans',
    });
    expect(all('EventGrid/systemTopics')).toEqual([]);
    expect(deliveriesOf(all).map(({ name }) => name.split('/')[0])).toEqual(['runs', 'scans']);
    expect(sendersOf(all)).toEqual(['runs', 'scans']);
  });
});

describe('several workspaces', () => {
  const elsewhere = '00000000-0000-0000-0000-000000000002';
  const variables = {
    AMLHERD_WORKSPACES: `near, research-eu/eu,${elsewhere}/far.group/far, LAB, Research/Near,`,
    AMLHERD_CAPS: 'gpu=4,research/near/gpu=8',
    AMLHERD_PRICES: `gpu=3,${elsewhere}/far.group/far/gpu=2.5`,
    AMLHERD_JOB_EVENTS: 'on',
    AMLHERD_JOB_EVENTS_TOPIC: 'Research-EU/eu=runs',
  };
  const all = deployment({ ...AGAIN, ...variables });
  const paths = [
    WORKSPACE,
    idOf('research', 'MachineLearningServices/workspaces/near'),
    idOf('research-eu', 'MachineLearningServices/workspaces/eu'),
    idOf('far.group', 'MachineLearningServices/workspaces/far').replace(AZD.AZURE_SUBSCRIPTION_ID, elsewhere),
  ];

  it('each get the roles of the first, once', () => {
    expect(grantsOf(all).filter(({ to, on }) => to === 'app' && !on.includes(group.name))).toEqual(
      paths.flatMap((path) => [
        { to: 'app', role: 'AzureML Data Scientist', on: path },
        { to: 'app', role: 'Storage Blob Data Contributor', on: storageOf(path.split('/').at(-1)) },
      ]),
    );
  });

  it('each send their job events, through a topic beside them or the one that they have', () => {
    const topics = all('EventGrid/systemTopics');
    const groupOf = (id) => id.split('/providers/')[0];
    expect(topics.map(({ properties }) => properties.source)).toEqual(paths.toSpliced(2, 1));
    expect(topics[0].name).toBe(identity.name);

    const deliveries = all('EventGrid/systemTopics/eventSubscriptions');
    const used = topics.map(({ name }) => name).toSpliced(2, 0, 'runs');
    expect(new Set(used).size).toBe(paths.length);
    expect(deliveries.map(({ id, name }) => [groupOf(id), name.split('/')[0]])).toEqual(
      paths.map((path, at) => [groupOf(path), used[at]]),
    );
    for (const { properties } of deliveries) {
      const { destination } = properties.deliveryWithResourceIdentity;
      expect(destination.properties).toMatchObject({ resourceId: storage.id, queueName: QUEUES.jobEvents });
    }
    expect(sendersOf(all)).toEqual(used);
  });

  it('must include all that a cap, a price or a topic names', () => {
    expect(() => deployment({ ...variables, AMLHERD_WORKSPACES: 'eu' })).toThrow(
      `AMLHERD_WORKSPACES: it lacks research/near and ${elsewhere}/far.group/far and Research-EU/eu,`,
    );
  });
});

it('alerts on lines that the app writes, and that the host keeps', () => {
  const watched = first('Insights/scheduledQueryRules').map(({ properties: { scopes, criteria } }) => {
    const [{ query, operator, threshold }] = criteria.allOf;
    const [, start] = /startswith_cs '(.*)'$/.exec(query);
    expect(scopes).toEqual([insights.id]);
    return [Object.keys(LEVELS).find((event) => logLine({ event }).startsWith(start)), operator, threshold];
  });
  expect(watched).toEqual([
    ['request.poisoned', 'GreaterThanOrEqual', 1],
    ['batch.silent', 'GreaterThanOrEqual', 1],
    ['batch.stalled', 'GreaterThanOrEqual', 1],
    ['http.failed', 'GreaterThanOrEqual', 5],
    ['firing.failed', 'GreaterThanOrEqual', 1],
    ['notice.dropped', 'GreaterThanOrEqual', 1],
    ['sweep.finished', 'LessThan', 1],
  ]);
  const { logLevel, applicationInsights } = JSON.parse(readFileSync('host.json', 'utf8')).logging;
  expect([logLevel.Function, applicationInsights.samplingSettings.isEnabled]).toEqual(['Information', false]);
});

it('takes its options: another subscription, channels, mail, tags, memory, a warm queue and no lock', () => {
  const elsewhere = '00000000-0000-0000-0000-000000000002';
  const address = 'https://hooks.example/a?sig=1&v=a,b';
  const all = deployment({
    AMLHERD_SUBSCRIPTION_ID: elsewhere,
    AMLHERD_CHANNELS: `on-call=${address}  team=@Microsoft.KeyVault(VaultName=v;SecretName=team)`,
    AMLHERD_NOTIFY: 'on-call',
    AMLHERD_ALERT_EMAIL: 'a@example.com',
    AMLHERD_TAGS: 'cost centre=42, team=ml',
    AMLHERD_MEMORY_MB: '4096',
    AMLHERD_WARM_QUEUE: 'on',
    AMLHERD_LOCK: 'off',
  });
  const { defaultWorkspace, channels } = deployedServices(settingsOf(all));
  const workspace = workspacePath(defaultWorkspace());
  expect(workspace).toContain(elsewhere);
  expect(grantsOf(all)).toContainEqual({ to: 'app', role: 'AzureML Data Scientist', on: workspace });
  expect([channels.names.length, channels.fallback]).toEqual([2, channels.names[0]]);
  expect(settingsOf(all).AMLHERD_NOTIFY_ON_CALL).toBe(address);
  expect(all().filter((resource) => JSON.stringify(resource).includes(address))).toEqual(all('Web/sites'));
  expect(all('Insights/actionGroups')[0].properties.emailReceivers).toMatchObject([{ emailAddress: 'a@example.com' }]);
  for (const { tags } of all().filter(({ location }) => location))
    expect(tags).toMatchObject({ 'cost centre': '42', team: 'ml' });
  const reader = app.functions('queueTrigger').find(({ trigger }) => trigger.queueName === QUEUES.requests);
  expect(all('Web/sites')[0].properties.functionAppConfig.scaleAndConcurrency).toMatchObject({
    instanceMemoryMB: 4096,
    alwaysReady: [{ name: 'durable' }, { name: `function:${reader.name}` }],
  });
  expect(all('Authorization/locks')).toEqual([]);
});

describe('a mistyped setting', () => {
  it('is refused by name', () => {
    const mistyped = {
      AMLHERD_WORKSPACES: 'a/b/c/d',
      AMLHERD_CAPS: 'gpu:8',
      AMLHERD_KEEP: '90',
      AMLHERD_PUBLIC_URL: 'herd.example',
      AMLHERD_TAGS: 'team',
      AMLHERD_SUBNET: SUBNETS.AMLHERD_SUBNET,
      AMLHERD_JOB_EVENTS_TOPIC: 'lab=',
      AMLHERD_BLOB_EVENTS: 'lake',
    };
    expect(() => deployment(mistyped)).toThrow(new RegExp(Object.keys(mistyped).join('.*')));
    expect(() => deployment({ AMLHERD_CHANNELS: 'https://hooks.example/a' })).toThrow('AMLHERD_CHANNELS: write');
    expect(() => deployment({ AMLHERD_NOTIFY: 'team' })).toThrow('AMLHERD_NOTIFY: it names no channel');
  });

  it.each([
    [
      'areCaps',
      (text) => ({ AMLHERD_CAPS: text }),
      [
        '',
        'gpu=8',
        ' GPU-1 = 8 , azureml:cpu=200,',
        'gpu:8',
        'gpu=0',
        'gpu=8x',
        '=8',
        'gpu=',
        'a b=1',
        'a=1;b=2',
        'gpu=1.5',
      ],
    ],
    [
      'arePrices',
      (text) => ({ AMLHERD_PRICES: text }),
      ['', 'a=3.67, cpu=0.19', 'a=3', 'a=3,67', 'a=', 'a=$3', 'a=1.2.3'],
    ],
    ['isDays', (text) => ({ AMLHERD_KEEP: text }), ['1d', '90d', '0d', '90', 'd', '-1d', '9 0d']],
    [
      'areChannels',
      (text) => ({ AMLHERD_NOTIFY_A: text.slice(2) }),
      [
        'a=https://x.example',
        'a=slack+https://x.example',
        'a=http://x.example',
        'a=x.example',
        'a=https://',
        'a=mail+https://x.example',
      ],
    ],
  ])('is told from a good one by %s as it is by the app', (name, variablesOf, texts) => {
    function isTaken(text) {
      try {
        return Boolean(deployedServices(variablesOf(text)));
      } catch {
        return false;
      }
    }
    expect(evaluate(name, texts)).toEqual(texts.map(isTaken));
  });
});
