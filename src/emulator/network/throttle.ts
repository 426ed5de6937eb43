import { SECOND } from '../../core/base/time.ts';
import { NO_FAULTS } from '../model/faults.ts';
import { armError, type Reply } from '../model/http.ts';
import type { Service } from '../model/service.ts';

/**
 * The sizes and rates are from `articles/azure-resource-manager/management/request-limits-and-throttling` in
 * MicrosoftDocs/azure-docs.
 */
const BUCKETS = {
  reads: { size: 250, perSecond: 25 },
  writes: { size: 200, perSecond: 10 },
  deletes: { size: 200, perSecond: 10 },
};

interface Admission {
  /** Headers that go on the reply, whether or not the request is refused. */
  headers: Record<string, string>;
  refusal?: Reply;
}

/**
 * Resource Manager's token buckets for one subscription. They are enforced for all its workspaces if any has `throttle`
 * among its faults. Otherwise they are always full, and say so.
 */
export class Throttle {
  readonly #levels = { reads: { spent: 0, at: 0 }, writes: { spent: 0, at: 0 }, deletes: { spent: 0, at: 0 } };
  readonly #workspaces: Service[] = [];

  cover(workspace: Service): void {
    this.#workspaces.push(workspace);
  }

  admit(method: string, now: number): Admission {
    const { throttle, stranger } = this.#workspaces.find(({ faults }) => faults.throttle)?.faults ?? NO_FAULTS;
    const name = method === 'GET' || method === 'HEAD' ? 'reads' : method === 'DELETE' ? 'deletes' : 'writes';
    const { size, perSecond } = BUCKETS[name];
    const level = this.#levels[name];
    const refillPerSecond = perSecond * (1 - stranger);
    level.spent = throttle ? Math.max(0, level.spent - ((now - level.at) / SECOND) * refillPerSecond) : 0;
    level.at = now;

    const left = size * (throttle ? 1 - stranger : 1) - level.spent - 1;
    const headers = { [`x-ms-ratelimit-remaining-subscription-${name}`]: String(Math.max(0, Math.floor(left))) };
    if (left >= 0) {
      level.spent += 1;
      return { headers };
    }
    const seconds = Math.min(Math.ceil(-left / refillPerSecond), 60);
    const message = `Number of ${name} for the subscription exceeded the limit. Please try again after '${seconds}' seconds.`;
    return {
      headers,
      refusal: armError(429, 'SubscriptionRequestsThrottled', message, { 'retry-after': `${seconds}` }),
    };
  }
}
