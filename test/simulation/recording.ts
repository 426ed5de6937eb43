// All that can be seen of a run from outside, as text. Two trees behave alike if `diff -r` finds their recordings equal.
import { readerOf } from '../../src/batches/queries/reader.ts';

/** Gives a list that gains a line for each request that the workspace is sent from now on. */
export function recordRequests({ httpClient }, clock) {
  const lines = [];
  const send = httpClient.sendRequest;
  httpClient.sendRequest = (request) => {
    const { method, url, body } = request;
    const text = ArrayBuffer.isView(body) ? JSON.stringify(new TextDecoder().decode(body)) : (body ?? '');
    lines.push(`${new Date(clock.now()).toISOString()} ${method} ${url} ${text}`.trimEnd());
    return send(request);
  };
  return lines;
}

export async function recording({ requests, events, ledger }) {
  const reader = readerOf(ledger);
  const lines = [...requests, ...events.map((event) => line('event', event))];
  for (const id of await ledger.heads.list()) {
    const { value: items } = await reader.items(id, { order: 'rank', limit: Infinity });
    lines.push(line('summary', await reader.get(id)), line('failures', await reader.failures(id)));
    lines.push(...items.map((item) => line('item', item)));
  }
  return `${lines.join('\n')}\n`;
}

const line = (kind, value) => `${kind} ${JSON.stringify(value)}`;
