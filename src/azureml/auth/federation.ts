// GitHub's proof of which workflow this is lasts five minutes, and `az login` keeps the one that it was given. So its
// tokens cannot be renewed (https://github.com/Azure/azure-cli/issues/28708). We ask the runner for a new proof each time.
import { SECOND } from '../../core/base/time.ts';
import { isLoopback } from '../transport/cloud.ts';

const AUDIENCE = 'api://AzureADTokenExchange';

/**
 * Gives a function that asks the runner for a proof. There is none outside a GitHub job that has the permission
 * `id-token: write`.
 */
export function runnerAssertion(variables: Record<string, string | undefined>): (() => Promise<string>) | undefined {
  const { ACTIONS_ID_TOKEN_REQUEST_URL: address, ACTIONS_ID_TOKEN_REQUEST_TOKEN: token } = variables;
  if (!address || !token) return undefined;
  return async () => {
    const url = new URL(address);
    if (url.protocol !== 'https:' && !isLoopback(url)) throw new Error('ACTIONS_ID_TOKEN_REQUEST_URL is not https');
    url.searchParams.set('audience', AUDIENCE);
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(url, { headers, redirect: 'error', signal: AbortSignal.timeout(30 * SECOND) });
    const { value } = Object(await response.json().catch(() => undefined));
    if (response.ok && typeof value === 'string') return value;
    throw new Error(`The runner gave no federated token (status ${response.status})`);
  };
}
