// The tokens, signed addresses and GUIDs that the local workspace hands out.

import { createHash, createHmac } from 'node:crypto';
import { HOUR } from '../../core/base/time.ts';
import type { Service } from './service.ts';

const VALID_MS = 8 * HOUR;

const sign = (token: string, text: string): string => createHmac('sha256', token).update(text).digest('hex');

/** What jobs get in place of the workspace's token. It opens MLflow and nothing else. */
export const runToken = (token: string): string => sign(token, 'run');

/** A shared access signature for one container, as a query string. */
export function signature(
  { token, records, identity }: Service,
  container: string,
  permissions: 'rl' | 'racwl',
  account = identity.account,
): string {
  const se = new Date(records.now() + VALID_MS).toISOString();
  const sig = sign(token, `${account}/${container} ${permissions} ${se}`);
  return `sv=2021-10-04&sr=c&sp=${permissions}&se=${encodeURIComponent(se)}&sig=${sig}`;
}

export function permits(
  { token, records, identity }: Service,
  query: URLSearchParams,
  container: string,
  need: string,
): boolean {
  const permissions = query.get('sp') ?? '';
  const se = query.get('se') ?? '';
  const isGenuine = query.get('sig') === sign(token, `${identity.account}/${container} ${permissions} ${se}`);
  return isGenuine && permissions.includes(need) && Date.parse(se) > records.now();
}

/** A blob's address. The account is in the path, as storage clients expect of a host that is an IP address. */
export const blobUrl = ({ identity }: Service, origin: string, blob: string): string =>
  `${origin}/${identity.account}/${blob.split('/').map(encodeURIComponent).join('/')}`;

/** A GUID made from a text. The same text always gives the same GUID. */
export const guidOf = (text: string): string =>
  createHash('sha256')
    .update(text)
    .digest('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
