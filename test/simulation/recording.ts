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
    lines.push(...(await linesOf(reader, id).catch((error) => [line('unreadable', error.message)])));
  }
  return `${lines.join('\n')}\n`;
}

async function linesOf(reader, id) {
  const { value: items } = await reader.items(id, { order: 'rank', limit: Infinity });
  const [summary, failures] = [await reader.get(id), await reader.failures(id)];
  return [line('summary', summary), line('failures', failures), ...items.map((item) => line('item', item))];
}

const line = (kind, value) => `${kind} ${JSON.stringify(value)}`;
