import { z } from 'zod';
import { randomText } from '../../core/base/random.ts';
import {
  type Call,
  invalidRequest,
  json,
  linkTo,
  parseBody,
  type Reply,
  type Route,
  route,
  timestamp,
  userError,
} from '../model/http.ts';
import { RESOURCE_TYPE } from '../model/identity.ts';
import type { Asset } from '../model/records.ts';
import type { Service } from '../model/service.ts';
import { blobUrl, signature } from '../model/signatures.ts';
import { refuseOthersResources } from './boundaries.ts';

const KINDS = '(?:codes|data|models|environments|components)';
const CONTAINER = new RegExp(`^/WS/(${KINDS}/[^/]+)$`);
const VERSIONS = new RegExp(`^/WS/(${KINDS}/[^/]+)/versions$`);
const VERSION = new RegExp(`^/WS/(${KINDS}/[^/]+/versions/[^/]+)$`);

/** Code lookup by hash, and uploads to a container of their own, came with this version. */
const PENDING_UPLOADS_SINCE = '2023-04-01';

const text = z.string().min(1);
const resourceOf = (shape: z.ZodRawShape) => z.object({ properties: z.looseObject(shape) });
const BODIES = {
  codes: resourceOf({ codeUri: text }),
  data: resourceOf({ dataType: z.enum(['uri_file', 'uri_folder', 'mltable']), dataUri: text }),
  models: resourceOf({ modelUri: text }),
  components: resourceOf({ componentSpec: z.looseObject({ type: text }) }),
  environments: resourceOf({ image: text.nullish(), condaFile: z.string().nullish() }).refine(
    ({ properties }) => properties.image || properties.build,
    'An environment needs an image or a build context',
  ),
};

/** Versioned assets: code, data, models, environments and components. */
export function assetRoutes(service: Service): Route[] {
  return [
    route('asset.read', 'GET', VERSION, (call, path) =>
      json(present(service, call, findAsset(service, path) ?? missing(path))),
    ),
    route('asset.read', 'GET', VERSIONS, (call, container) => listVersions(service, call, container)),
    route('asset.read', 'GET', CONTAINER, (_call, container) => describeContainer(service, container)),
    route('asset.write', 'PUT', VERSION, (call, path) => putVersion(service, call, path)),
    route('asset.write', 'POST', /^\/WS\/codes\/[^/]+\/versions\/[^/]+\/startPendingUpload$/, (call) =>
      startPendingUpload(service, call),
    ),
  ];
}

function missing(path: string): never {
  throw userError(404, `The asset ${path} was not found.`, 'NotFound');
}

const presumedEnvironment = (path: string): Asset => ({ path, createdAt: 0, properties: { image: 'local' } });

export function findAsset({ records, inventory }: Service, path: string): Asset | undefined {
  const stored = records.assets.get(path);
  const [kind, name, , version] = path.split('/');
  if (stored || kind !== 'environments') return stored;
  // A client makes anonymous environments itself, so one that it never sent cannot exist.
  const isPresumed = inventory.environments?.includes(`${name}:${version}`) ?? name !== 'CliV2AnonymousEnvironment';
  return isPresumed ? presumedEnvironment(path) : undefined;
}

/** An asset's versions, newest created first, which is what `@latest` means. */
export function versionsOf(service: Service, container: string): Asset[] {
  const stored = [...service.records.assets.values()].filter(({ path }) => path.startsWith(`${container}/versions/`));
  const [kind, name] = container.split('/');
  if (kind !== 'environments') return stored.reverse();
  const presumed = (service.inventory.environments ?? (stored.length ? [] : [`${name}:1`]))
    .filter((entry) => entry.startsWith(`${name}:`))
    .map((entry) => presumedEnvironment(`environments/${entry.replace(':', '/versions/')}`));
  return [...presumed, ...stored].reverse();
}

/** Addresses in our own storage are kept without their origin, since the port changes between runs. */
function withOrigin(properties: Asset['properties'], from: string, to: string): Asset['properties'] {
  const moved = ['codeUri', 'dataUri'].flatMap((field) => {
    const uri = properties[field];
    return typeof uri === 'string' && uri.startsWith(`${from}/`) ? [[field, to + uri.slice(from.length)]] : [];
  });
  return { ...properties, ...Object.fromEntries(moved) };
}

function present({ identity }: Service, { origin }: Call, { path, createdAt, properties }: Asset): object {
  const [kind, , , version] = path.split('/');
  return {
    id: `${identity.path}/${path}`,
    name: version,
    type: `${RESOURCE_TYPE}/${kind}/versions`,
    properties: { description: null, tags: {}, isArchived: false, ...withOrigin(properties, '', origin) },
    systemData: { createdAt: timestamp(createdAt) },
  };
}

const isRecent = ({ query }: Call): boolean => (query.get('api-version') ?? '') >= PENDING_UPLOADS_SINCE;

function listVersions(service: Service, call: Call, container: string): Reply {
  const hash = call.query.get('hash');
  if (hash && container.startsWith('codes/') && isRecent(call)) {
    // The search covers the whole workspace, whatever name the address gives.
    const hasHash = z.object({ properties: z.object({ hash_sha256: z.literal(hash) }) });
    const hits = [...service.records.assets.values()].filter(({ properties }) => hasHash.safeParse(properties).success);
    return json({ value: hits.map((asset) => present(service, call, asset)) });
  }
  const versions = versionsOf(service, container);
  if (versions.length === 0) missing(container);
  const start = Number(call.query.get('$skipToken'));
  const end = start + (Number(call.query.get('$top')) || service.faults.pageSize);
  const nextLink = end < versions.length ? linkTo(call, `${end}`) : undefined;
  return json({ value: versions.slice(start, end).map((asset) => present(service, call, asset)), nextLink });
}

function describeContainer(service: Service, container: string): Reply {
  const versions = versionsOf(service, container).map(({ path }) => path.split('/')[3]);
  if (versions.length === 0) missing(container);
  const nextVersion = `${Math.max(0, ...versions.map(Number).filter(Number.isInteger)) + 1}`;
  const properties = { latestVersion: versions[0], nextVersion };
  return json({ id: `${service.identity.path}/${container}`, name: container.split('/')[1], properties });
}

function putVersion(service: Service, call: Call, path: string): Reply {
  const { records } = service;
  const kind = path.split('/')[0] as keyof typeof BODIES;
  const properties = withOrigin(parseBody(call, BODIES[kind]).properties, call.origin, '');
  refuseOthersResources(service, properties);
  const stored = records.assets.get(path);
  if (stored && ['codeUri', 'dataUri'].some((field) => stored.properties[field] !== properties[field])) {
    throw userError(400, 'Asset paths cannot be updated.', 'Immutable', 'DataVersionPropertyImmutable');
  }
  const asset = stored ?? { path, createdAt: records.now(), properties };
  if (!stored) records.record({ type: 'asset', asset });
  // An environment answers 201 even to a repeat.
  return json(present(service, call, asset), stored && kind !== 'environments' ? 200 : 201);
}

function startPendingUpload(service: Service, call: Call): Reply {
  if (!isRecent(call)) throw invalidRequest(`Pending uploads need api-version ${PENDING_UPLOADS_SINCE} or later.`);
  const pendingUploadId = randomText(service.random, 20);
  const container = `code-${pendingUploadId}`;
  const blobUri = blobUrl(service, call.origin, container);
  const credential = { credentialType: 'SAS', sasUri: `${blobUri}?${signature(service, container, 'racwl')}` };
  const blobReferenceForConsumption = { blobUri, storageAccountArmId: null, credential };
  return json({ blobReferenceForConsumption, pendingUploadId, pendingUploadType: 'TemporaryBlobReference' });
}
