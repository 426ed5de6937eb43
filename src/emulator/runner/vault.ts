// A node's identity endpoint and every Key Vault, played on loopback for one job, so that the fetcher runs as in Azure.
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { systemClock } from '../../support/clock.ts';
import { armError, json, type Reply, type Request } from '../model/http.ts';
import type { CommandBody } from '../model/job-body.ts';
import { listen } from '../network/socket.ts';

/** Where the values come from, by the variable that a job wants one in. */
export interface SecretSource {
  value(variable: string): string | undefined;
  /** What the user should do about a missing secret. */
  remedy(variable: string): string;
}

const order = z.object({ secrets: z.record(z.string(), z.url()) });

/**
 * Runs `work` with a vault that serves the job's secrets. `work` gets the variables to lay over the job's. A job that
 * asks for no secret gets none, and no identity.
 */
export async function withVault<T>(
  source: SecretSource | undefined,
  { environmentVariables }: CommandBody,
  work: (variables: NodeJS.ProcessEnv) => Promise<T>,
): Promise<T> {
  const text = environmentVariables?.AMLHERD_SECRETS;
  if (!text) return work({});
  const wanted = Object.entries(order.parse(JSON.parse(text)).secrets);
  const key = randomBytes(24).toString('hex');
  const token = randomBytes(24).toString('hex');

  const answer = ({ url, headers }: Request): Reply => {
    const { pathname } = new URL(url);
    if (pathname === `/obo/${key}` || (pathname === '/msi' && headers.secret === key)) {
      return json({
        access_token: token,
        token_type: 'Bearer',
        expires_on: Math.floor(systemClock.now() / 1000) + 3600,
      });
    }
    if (headers.authorization !== `Bearer ${token}`) return armError(401, 'Unauthorized', 'The token is invalid.');
    const [variable] = wanted.find(([, id]) => new URL(id).href === `https:/${pathname}`) ?? [];
    const value = variable && source?.value(variable);
    if (value) return json({ value });
    return armError(404, 'SecretNotFound', (variable && source?.remedy(variable)) ?? 'There is no such secret.');
  };

  const { endpoint, close } = await listen((request) => ({ result: answer(request), delayMs: 0 }), systemClock, 0);
  try {
    return await work({
      // The job inherits our variables, and must come by its secrets through its fetcher alone.
      ...Object.fromEntries(wanted.map(([variable]) => [variable, undefined])),
      MSI_ENDPOINT: `${endpoint}/msi`,
      MSI_SECRET: key,
      OBO_ENDPOINT: `${endpoint}/obo/${key}`,
      AMLHERD_VAULT: endpoint,
    });
  } finally {
    await close();
  }
}
