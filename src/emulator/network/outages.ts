// The faults that last: what a workspace, or the network before it, answers until someone puts it right.
import { quotaExceeded } from '../model/failures.ts';
import type { Outage } from '../model/faults.ts';
import { armError, json, type Reply, type Request, userError } from '../model/http.ts';
import { type Routed, unauthorized } from './gateway.ts';

interface Fault {
  /** The kinds of request that the outage meets. */
  meets: RegExp;
  reply(request: Request): Reply | 'ECONNREFUSED' | 'silence';
}

const EVERYTHING = /./;
const ALL_BUT_STORAGE = /^(?!blob\.)/;

function webPage(status: number, title: string): Reply {
  const body = `<html><head><title>${title}</title></head><body><h1>${title}</h1></body></html>`;
  return { status, headers: { 'content-type': 'text/html' }, body };
}

const closedStorage = (code: string, message: string): Fault => ({
  meets: /^blob\./,
  reply: ({ method }) => ({
    status: 403,
    headers: { 'content-type': 'application/xml', 'x-ms-error-code': code },
    body:
      method === 'HEAD'
        ? ''
        : `<?xml version="1.0" encoding="utf-8"?><Error><Code>${code}</Code><Message>${message}\nRequestId:0</Message></Error>`,
  }),
});

const noPermission = (action: string): Reply =>
  armError(403, 'AuthorizationFailed', `The client does not have authorization to perform ${action}.`);

function emptyPage({ url }: Request): Reply {
  const next = new URL(url);
  next.searchParams.set('$skipToken', String(Number(next.searchParams.get('$skipToken')) + 1));
  return json({ value: [], nextLink: next.href });
}

const OUTAGES: Record<Outage, Fault> = {
  unauthorized: { meets: ALL_BUT_STORAGE, reply: unauthorized },
  forbidden: { meets: ALL_BUT_STORAGE, reply: () => noPermission('this action') },
  unreachable: { meets: EVERYTHING, reply: () => 'ECONNREFUSED' },
  silent: { meets: EVERYTHING, reply: () => 'silence' },
  quota: { meets: /^job\.put$/, reply: () => userError(400, quotaExceeded.message, quotaExceeded.innerCode).reply },
  history: { meets: /^history$/, reply: () => armError(503, 'ServiceUnavailable', 'The service is unavailable.') },
  gateway: { meets: EVERYTHING, reply: () => webPage(404, '404 Not Found') },
  portal: { meets: EVERYTHING, reply: () => webPage(200, 'Sign in to the network') },
  /** The words are Azure's (https://github.com/MicrosoftDocs/azure-docs/issues/90426). The status varies. */
  private: {
    meets: /^(history|mlflow)/,
    reply: () => userError(403, 'Access to workspace was denied based on workspace private link configuration.').reply,
  },
  firewall: closedStorage('AuthorizationFailure', 'This request is not authorized to perform this operation.'),
  keyless: closedStorage(
    'KeyBasedAuthenticationNotPermitted',
    'Key based authentication is not permitted on this storage account.',
  ),
  storage_role: closedStorage(
    'AuthorizationPermissionMismatch',
    'This request is not authorized to perform this operation using this permission.',
  ),
  cancel_role: {
    meets: /^job\.cancel$/,
    reply: () => noPermission("action 'Microsoft.MachineLearningServices/workspaces/jobs/cancel/action'"),
  },
  endless_listing: { meets: /^job\.list$/, reply: emptyPage },
  come_back_tomorrow: {
    meets: /^job\.put$/,
    reply: () => armError(503, 'ServiceUnavailable', 'The service is unavailable.', { 'retry-after': '86400' }),
  },
};

/** The reply that an outage gives to a request, or undefined if it spares the request. */
export function replyInOutage(
  outage: Outage,
  kind: Routed['kind'],
  request: Request,
): ReturnType<Fault['reply']> | undefined {
  const fault = OUTAGES[outage];
  return fault.meets.test(kind) ? fault.reply(request) : undefined;
}
