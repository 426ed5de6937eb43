import type { AccessToken, TokenCredential } from '@azure/identity';
import { MINUTE } from '../../core/base/time.ts';
import type { Clock } from '../../support/clock.ts';

/**
 * Keeps one token for each scope until shortly before it expires. The SDK's own cache is part of a policy that refuses
 * plain http, even on loopback, and `az login` starts a process for every token that it is asked for.
 */
export class Tokens {
  readonly #credential: TokenCredential;
  readonly #clock: Clock;
  readonly #held = new Map<string, Promise<AccessToken | null>>();

  constructor(credential: TokenCredential, clock: Clock) {
    this.#credential = credential;
    this.#clock = clock;
  }

  async get(scope: string): Promise<string> {
    const held = this.#held.get(scope);
    const pending = held ?? this.#credential.getToken(scope);
    this.#held.set(scope, pending);
    let token: AccessToken | null = null;
    try {
      token = await pending;
    } finally {
      const isFresh = token && token.expiresOnTimestamp - this.#clock.now() > 2 * MINUTE;
      if (!isFresh && this.#held.get(scope) === pending) this.forget(scope);
    }
    if (!token) throw new Error('The credential gave no token');
    // A token that was kept may have expired since it was last used.
    return held && token.expiresOnTimestamp <= this.#clock.now() ? this.get(scope) : token.token;
  }

  forget(scope: string): void {
    this.#held.delete(scope);
  }
}

export function fixedCredential(token: string): TokenCredential {
  return { getToken: async () => ({ token, expiresOnTimestamp: Number.POSITIVE_INFINITY }) };
}
