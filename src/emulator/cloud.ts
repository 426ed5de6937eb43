import type { WorkspaceId } from '../core/base/workspace-id.ts';
import type { Request } from './model/http.ts';
import { ANY_WORKSPACE, type Identity, isSame } from './model/identity.ts';
import { Throttle } from './network/throttle.ts';
import { assemble, type Handler, type Parts, type WorkspaceView } from './workspace.ts';

interface Member {
  parts: Parts;
  handle: Handler;
}

/** An address outside any workspace names a region after `locations`, or begins with a region or an account. */
const PLACE = /^(?:\/subscriptions\/[^/]+\/providers\/[^/]+\/locations)?\/([^/]+)/i;

/** The workspaces behind one endpoint. A request goes to the one that it is about, and meets only that one's faults. */
export class Cloud {
  readonly #members: Member[] = [];
  readonly #throttles = new Map<string, Throttle>();
  readonly #onUnknown: ((id: WorkspaceId) => void) | undefined;

  /** `onUnknown` may add a workspace that a client asks for. Otherwise the first says that there is no such thing. */
  constructor(onUnknown?: (id: WorkspaceId) => void) {
    this.#onUnknown = onUnknown;
  }

  add(parts: Parts): WorkspaceView {
    const subscription = parts.service.identity.id.subscriptionId.toLowerCase();
    const throttle = this.#throttles.get(subscription) ?? new Throttle();
    this.#throttles.set(subscription, throttle);
    throttle.cover(parts.service);
    const { handle, view } = assemble(parts, throttle);
    this.#members.push({ parts, handle });
    return view;
  }

  readonly handle: Handler = (request) => {
    const [first] = this.#members;
    if (!first) throw new Error('The cloud has no workspace');
    const isAlone = this.#members.length === 1 && !this.#onUnknown;
    return ((isAlone ? undefined : this.#addressee(request, first)) ?? first).handle(request);
  };

  #addressee({ url, headers }: Request, first: Member): Member | undefined {
    const [, path = ''] = /^\w+:\/\/[^/?]*([^?]*)/.exec(url) ?? [];
    const [, place] = PLACE.exec(path) ?? [];
    const placed = this.#find(({ region, account }) => place === region || place === account);
    if (placed) return placed;

    const [named, subscriptionId = '', resourceGroup = '', name = ''] = ANY_WORKSPACE.exec(path) ?? [];
    if (!named) return undefined;
    const isNamed = (identity: Identity): boolean => isSame(identity.path, named);
    if (!this.#find(isNamed) && headers.authorization === `Bearer ${first.parts.service.token}`) {
      this.#onUnknown?.({ subscriptionId, resourceGroup, name });
    }
    return this.#find(isNamed);
  }

  #find(test: (identity: Identity) => boolean): Member | undefined {
    return this.#members.find(({ parts }) => test(parts.service.identity));
  }
}
