import { type BlobInfo, type BlobStore, isSafeBlobName } from '../model/blob-store.ts';
import { type Call, empty, Refusal, type Reply, type Route, route } from '../model/http.ts';
import type { Service } from '../model/service.ts';
import { guidOf, permits } from '../model/signatures.ts';

const METADATA_HEADER = 'x-ms-meta-';
const MAX_RESULTS = 5000;

/** The part of Blob Storage's REST API that moves code, logs and outputs. */
export function blobRoutes(service: Service): Route[] {
  const guarded =
    (need: string, answer: (service: Service, call: Call, blob: string) => Reply): Route['answer'] =>
    (call, container, path = '') => {
      // No datastore's signature opens a container of code. The caller is taken to have a role that reads it.
      const readsCode =
        need !== 'w' && /^code-/.test(container) && call.headers.authorization === `Bearer ${service.token}`;
      if (!readsCode && !permits(service, call.query, container, need)) {
        throw storageError(403, 'AuthenticationFailed', 'The signature is missing, expired or for something else.');
      }
      if (path && !isSafeBlobName(path)) throw storageError(400, 'InvalidUri', 'The name is not valid for a blob.');
      return answer(service, call, `${container}/${path}`);
    };
  const container = new RegExp(`^/${service.identity.account}/([^/]+)/?$`);
  const blob = new RegExp(`^/${service.identity.account}/([^/]+)/(.+)$`);
  return [
    route('blob.read', 'GET', container, guarded('l', list)),
    route('blob.read', 'GET', blob, guarded('r', download)),
    route('blob.read', 'HEAD', blob, guarded('r', properties)),
    route('blob.write', 'PUT', blob, guarded('w', upload)),
  ];
}

const escapeXml = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
const element = (name: string, text: string | number): string => `<${name}>${escapeXml(`${text}`)}</${name}>`;

function xml(body: string, status = 200, headers = {}): Reply {
  const document = `<?xml version="1.0" encoding="utf-8"?>${body}`;
  return { status, headers: { 'content-type': 'application/xml', ...headers }, body: document };
}

function storageError(status: number, code: string, message: string): Refusal {
  const body = `<Error>${element('Code', code)}${element('Message', message)}</Error>`;
  return new Refusal(xml(body, status, { 'x-ms-error-code': code }));
}

function existing(blobs: BlobStore, blob: string): BlobInfo {
  const info = blobs.stat(blob);
  if (!info) throw storageError(404, 'BlobNotFound', 'The specified blob does not exist.');
  return info;
}

const etagOf = ({ size, modifiedAt }: BlobInfo): string => `${Math.floor(modifiedAt)}-${size}`;

function describe({ records }: Service, blob: string, { size, modifiedAt }: BlobInfo): Record<string, string> {
  return {
    'content-type': 'application/octet-stream',
    'content-length': `${size}`,
    'last-modified': new Date(modifiedAt).toUTCString(),
    etag: `"${etagOf({ size, modifiedAt })}"`,
    'accept-ranges': 'bytes',
    'x-ms-blob-type': 'BlockBlob',
    ...records.blobMetadata.get(blob),
  };
}

function properties(service: Service, _call: Call, blob: string): Reply {
  return empty(200, describe(service, blob, existing(service.blobs, blob)));
}

function download(service: Service, call: Call, blob: string): Reply {
  const info = existing(service.blobs, blob);
  const headers = describe(service, blob, info);
  // Like Azure, this route ignores a range that counts from the end.
  const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(call.headers['x-ms-range'] ?? call.headers.range ?? '') ?? [];
  if (!first) return { status: 200, headers, body: service.blobs.read(blob, 0, info.size) };

  const start = Number(first);
  const end = Math.min(last ? Number(last) + 1 : Infinity, info.size);
  if (start >= end) throw storageError(416, 'InvalidRange', 'The range is invalid for the current size of the blob.');
  headers['content-length'] = `${end - start}`;
  headers['content-range'] = `bytes ${start}-${end - 1}/${info.size}`;
  return { status: 206, headers, body: service.blobs.read(blob, start, end) };
}

function upload(service: Service, call: Call, blob: string): Reply {
  const { blobs } = service;
  const step = call.query.get('comp');
  if (step === 'block') {
    blobs.write(stagedBlock(blob, call.query.get('blockid') ?? ''), [Buffer.from(call.body)]);
    return empty(201);
  }
  if (step === 'metadata') {
    existing(blobs, blob);
    setMetadata(service, call, blob);
    return empty(200);
  }
  // Two uploads of one file meet this refusal (Azure/azure-sdk-for-python#30155).
  if (call.headers['if-none-match'] === '*' && blobs.stat(blob)) {
    throw storageError(409, 'BlobAlreadyExists', 'The specified blob already exists.');
  }
  if (step === 'blocklist') commitBlocks(service, call, blob);
  else if (call.headers['x-ms-blob-type'] === 'BlockBlob') blobs.write(blob, [Buffer.from(call.body)]);
  else throw storageError(400, 'MissingRequiredHeader', 'The header x-ms-blob-type must be BlockBlob.');
  setMetadata(service, call, blob);
  return empty(201);
}

/** The blob that holds a block until it is committed. No signature is ever given for its container. */
const stagedBlock = (blob: string, id: string): string => `$blocks/${guidOf(`${blob} ${id}`)}`;

function commitBlocks({ blobs, records }: Service, call: Call, blob: string): void {
  const ids = [...call.body.toString().matchAll(/<(?:Latest|Uncommitted|Committed)>([^<]*)</g)];
  const blocks = ids.map(([, id = '']) => stagedBlock(blob, id));
  // Azure keeps committed blocks, so a list whose reply was lost can be sent again.
  const receipt = stagedBlock(blob, '');
  const list = guidOf(blocks.join());
  if (!blocks.every((block) => blobs.stat(block))) {
    if (records.blobMetadata.get(receipt)?.list === list) return;
    throw storageError(400, 'InvalidBlockList', 'The specified block list is invalid.');
  }
  blobs.write(blob, concatenate(blobs, blocks));
  records.record({ type: 'metadata', blob: receipt, metadata: { list } });
  for (const block of blocks) blobs.remove(block);
}

function* concatenate(blobs: BlobStore, blocks: string[]): Iterable<Buffer> {
  for (const block of blocks) yield* blobs.read(block, 0, existing(blobs, block).size);
}

function setMetadata({ records }: Service, { headers }: Call, blob: string): void {
  const entries = Object.entries(headers).filter(([name]) => name.startsWith(METADATA_HEADER));
  if (entries.length === 0 && !records.blobMetadata.has(blob)) return;
  const metadata = Object.fromEntries(entries.map(([name, value = '']) => [name, value]));
  records.record({ type: 'metadata', blob, metadata });
}

function list({ blobs, records }: Service, { query }: Call, container: string): Reply {
  const prefix = container + (query.get('prefix') ?? '');
  const marker = container + (query.get('marker') ?? '');
  const size = Math.min(Number(query.get('maxresults')) || MAX_RESULTS, MAX_RESULTS);
  const names = isSafeBlobName(`${prefix}x`) ? blobs.list(prefix).filter((blob) => blob >= marker) : [];
  const entries = names.slice(0, size).flatMap((blob) => {
    const info = blobs.stat(blob);
    if (!info) return [];
    const facts =
      element('Content-Length', info.size) +
      element('Last-Modified', new Date(info.modifiedAt).toUTCString()) +
      element('Etag', etagOf(info));
    const pairs = Object.entries(records.blobMetadata.get(blob) ?? {}).map(([header, value]) =>
      element(header.slice(METADATA_HEADER.length), value),
    );
    const metadata = query.get('include')?.includes('metadata') ? `<Metadata>${pairs.join('')}</Metadata>` : '';
    return `<Blob>${element('Name', blob.slice(container.length))}<Properties>${facts}</Properties>${metadata}</Blob>`;
  });
  const next = element('NextMarker', names[size]?.slice(container.length) ?? '');
  return xml(`<EnumerationResults><Blobs>${entries.join('')}</Blobs>${next}</EnumerationResults>`);
}
