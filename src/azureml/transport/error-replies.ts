// Reads replies that are no success. Only Azure's own answer settles a request: a company's gateway also says 404,
// and to believe it would fail sound items, or start a second job beside a live one.
import type { HttpHeaders } from '@azure/core-rest-pipeline';
import { z } from 'zod';
import { isQuota } from '../../core/attempts/causes/quota.ts';
import { own } from '../../core/base/objects.ts';
import { redact } from '../../core/base/redact.ts';
import { MINUTE, SECOND } from '../../core/base/time.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import { type Failed, failed, type Refused } from './reply.ts';

/** A longer `Retry-After` is cut to this. An early request costs nothing, and a day's wait would cost a day. */
const MAX_RETRY_AFTER_MS = 5 * MINUTE;

export type AzureService = 'Resource Manager' | 'Run History' | 'MLflow' | 'Storage';

/** A reply, and whom it was meant to come from. */
interface Exchange {
  service: AzureService;
  host: string;
  workspace: WorkspaceId;
  status: number;
  headers: HttpHeaders;
  text: string;
}

interface Said {
  codes: string[];
  message: string;
}

const NO_WORKSPACE = /^(Subscription|ResourceGroup|ParentResource|Workspace)NotFound$|^InvalidSubscriptionId$/;
const NO_WORKSPACE_TEXT = /Resource 'Microsoft\.MachineLearningServices\/workspaces\/[^/']+' .*not found/i;

/** Codes that tell of Resource Manager's own state, and say nothing of the request. */
const NOT_NOW =
  /^(ReadOnlyDisabledSubscription|AnotherOperationInProgress|ScopeLocked|MissingSubscriptionRegistration)$/;

/** Sorts an error reply into one that settles the request and one that does not. */
export function readError(exchange: Exchange): Refused | Failed {
  const { service, status, workspace } = exchange;
  const said = service === 'Storage' ? storageSaid(exchange) : azureSaid(exchange);
  const { codes = [], message = `HTTP ${status}` } = said ?? {};
  const hasCode = (pattern: RegExp): boolean => codes.some((code) => pattern.test(code));

  // Throttling comes with several codes, so only the status is reliable.
  if (status === 429) return failed('throttled', `Azure is throttling us: ${message}`);
  const closed = service === 'Storage' ? closedStorage(exchange, said) : closedWorkspace(exchange, said);
  if (closed) return closed;
  if (status === 408 || status >= 500) return failed('server', `Azure answered ${status}: ${message}`);
  if (status === 401) return failed('credential', `Azure refused the credential (401): ${message}`);
  if (!said || status < 400) return intercepted(exchange);

  if (status !== 404 && isQuota(`${codes.join(' ')} ${message}`)) {
    return failed('quota', `The quota is used up: ${message}`);
  }
  if (status === 403 && !hasCode(/Policy|Quota/) && !/\bquota\b/i.test(message)) {
    return failed('credential', `Azure refused the credential (403): ${message}`);
  }
  // A 404 for the workspace must not pass for a 404 for the job.
  if (hasCode(NO_WORKSPACE) || NO_WORKSPACE_TEXT.test(message)) return noWorkspace(workspace, message);
  if (hasCode(NOT_NOW)) return failed('server', `Azure takes no changes just now: ${message}`);
  return { kind: 'refused', status, codes, message };
}

/** Azure's own message often names only the part that it could not find, or some other resource. */
export function noWorkspace({ subscriptionId, resourceGroup, name }: WorkspaceId, detail: string): Failed {
  const where = `resource group "${resourceGroup}" of subscription ${subscriptionId}`;
  return failed('no_workspace', `The workspace is missing. There is no "${name}" in ${where}: ${detail}`);
}

export function intercepted({ service, host, status, headers, text }: Exchange): Failed {
  const title = /<(?:title|h1)>([^<]{1,100})</i.exec(text.slice(0, 4000))?.[1]?.trim();
  const what = [status, headers.get('content-type')?.split(';')[0], title && `"${title}"`].filter(Boolean).join(', ');
  return failed('intercepted', redact(`The reply from ${host} is not ${service}'s own (${what})`));
}

const errorBody = z.union([
  z.object({ error: z.object({ code: z.string(), message: z.string().nullish() }) }).transform(({ error }) => error),
  // MLflow's own form.
  z.object({ error_code: z.string(), message: z.string().nullish() }),
]);

/**
 * Azure's errors are JSON with a code. JSON of another shape counts only if Resource Manager has stamped it.
 */
function azureSaid({ headers, text }: Exchange): Said | undefined {
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch {
    return undefined;
  }
  const error = errorBody.safeParse(body).data;
  if (!error && !headers.has('x-ms-correlation-request-id')) return undefined;
  const codes = [...text.matchAll(/"(?:error_)?code"\s*:\s*"(\w+)"/g)].flatMap(([, code]) => code ?? []);
  return { codes, message: redact(error?.message || codes[0] || text).slice(0, 1000) };
}

/** Storage repeats its code in a header, since a reply to HEAD has no body. Its message goes on with ids and times. */
function storageSaid({ headers, text }: Exchange): Said | undefined {
  const code = headers.get('x-ms-error-code') ?? /<Code>(\w+)<\/Code>/.exec(text)?.[1];
  const sentence = /<Message>([^<\n]{1,300})/.exec(text)?.[1];
  return code ? { codes: [code], message: redact(sentence ? `${code}: ${sentence}` : code) } : undefined;
}

const FIREWALL = {
  cause: "the storage account's firewall keeps this machine out",
  remedy: 'Run amlherd inside a network that the account admits, or add this address to its network rules.',
};

/** Storage answers 403 for all of these causes, and only its code tells them apart. */
const CLOSED_STORAGE: Record<string, { cause: string; remedy: string }> = {
  AuthorizationFailure: FIREWALL,
  AuthorizationSourceIPMismatch: FIREWALL,
  KeyBasedAuthenticationNotPermitted: {
    cause: "the storage account's keys are disabled, and the datastore still uses one",
    remedy: 'Switch the datastore to identity-based access, and give this identity Storage Blob Data Contributor.',
  },
  AuthorizationPermissionMismatch: {
    cause: 'this identity lacks a role on the storage account',
    remedy: 'Give it Storage Blob Data Contributor there. A new role takes some minutes to work.',
  },
  AuthenticationFailed: {
    cause: "the datastore's key or signature is no longer valid",
    remedy: "Update the datastore's credentials. For the workspace's own storage: az ml workspace sync-keys",
  },
};

function closedStorage({ host, status }: Exchange, said: Said | undefined): Failed | undefined {
  if (status !== 403) return undefined;
  const [code = ''] = said?.codes ?? [];
  const known = own(CLOSED_STORAGE, code);
  const why = known ? `${known.cause} (${code})` : (said?.message ?? 'it gave no reason, so a proxy may have answered');
  return failed('forbidden', `Storage at ${host} refused us (403): ${why}`, known?.remedy);
}

/**
 * Behind a private endpoint, jobs still pass through the public Resource Manager, while Run History and MLflow need the
 * network: https://learn.microsoft.com/azure/machine-learning/how-to-configure-network-isolation-with-v2
 * The refusal speaks of a private link, and has been seen with several statuses
 * (https://github.com/Azure/azure-cli-extensions/issues/6294, https://github.com/MicrosoftDocs/azure-docs/issues/90426).
 */
function closedWorkspace({ service, status, text }: Exchange, said: Said | undefined): Failed | undefined {
  const isDataPlane = service !== 'Resource Manager';
  const mayBeDenial = isDataPlane || ![400, 404, 409].includes(status);
  const isPrivate = mayBeDenial && /private (link|endpoint)|public network access/i.test(text);
  if (!isPrivate && !(isDataPlane && status === 403)) return undefined;
  const network = "amlherd must run inside the workspace's virtual network, or from an address that it admits.";
  const remedy = isPrivate
    ? `The workspace is private: ${network}`
    : `This identity needs the AzureML Data Scientist role. If the workspace is private, ${network}`;
  return failed('forbidden', `${service} refused us (${status})${said ? `: ${said.message}` : ''}`, remedy);
}

/** `Retry-After` holds seconds or a date; some services send milliseconds under a name of their own. */
export function readRetryAfterMs(headers: HttpHeaders, now: number): number | undefined {
  const after = headers.get('retry-after') ?? '';
  const asked = [
    Number.parseFloat(headers.get('x-ms-retry-after-ms') ?? headers.get('retry-after-ms') ?? ''),
    Number.parseFloat(after) * SECOND,
    Date.parse(after) - now,
  ].find((ms) => ms >= 0);
  return asked && Math.min(asked, MAX_RETRY_AFTER_MS);
}
