// The simulated workspace in a process of its own, so that the CPU and memory that are measured are amlherd's alone.
// Calls are synchronous, over named pipes, and carry the virtual time.
import { execFileSync, spawn } from 'node:child_process';
import { openSync, readSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { azureOn } from './rig.mjs';

function channel(input, output) {
  const readExactly = (length) => {
    const bytes = Buffer.allocUnsafe(length);
    for (let at = 0, got = 0; at < length; at += got) {
      got = readSync(input, bytes, at, length - at);
      if (got === 0) process.exit();
    }
    return bytes;
  };
  return {
    read: () => readExactly(Number(readExactly(10).toString())).toString(),
    write: (text) => writeSync(output, String(Buffer.byteLength(text)).padStart(10) + text),
  };
}

export function remoteAzure(clock, folder, options) {
  const [requests, replies] = ['requests', 'replies'].map((name) => join(folder, name));
  execFileSync('mkfifo', [requests, replies]);
  const args = ['--max-old-space-size=12000', fileURLToPath(import.meta.url), requests, replies];
  spawn(process.execPath, [...args, JSON.stringify({ ...options, now: clock.now() })], { stdio: 'inherit' }).unref();
  const output = openSync(requests, 'w');
  const pipe = channel(openSync(replies, 'r'), output);
  let writes = 0;
  async function sendRequest(request) {
    const { method, url, headers, body } = request;
    if (method !== 'GET' && new URL(url).pathname.startsWith('/subscriptions/')) writes++;
    pipe.write(JSON.stringify({ now: clock.now(), method, url, headers: headers.toJSON(), body }));
    const [head, bodyAsText] = [JSON.parse(pipe.read()), pipe.read()];
    await clock.sleep(head.delayMs);
    const readableStreamBody =
      request.streamResponseStatusCodes?.has(head.status) && Readable.from([Buffer.from(bodyAsText)]);
    return { request, status: head.status, headers: createHttpHeaders(head.headers), bodyAsText, readableStreamBody };
  }
  return { ...JSON.parse(pipe.read()), httpClient: { sendRequest }, writes: () => writes };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [requests, replies, json] = process.argv.slice(2);
  const pipe = channel(openSync(requests, 'r'), openSync(replies, 'w'));
  const options = JSON.parse(json);
  const time = { now: options.now, delayMs: 0 };
  const clock = { now: () => time.now, sleep: async (delayMs) => void Object.assign(time, { delayMs }) };
  const azure = azureOn(clock, options);
  pipe.write(JSON.stringify({ id: azure.id, endpoint: azure.endpoint, token: azure.token }));
  for (;;) {
    const { now, headers, ...request } = JSON.parse(pipe.read());
    time.now = now;
    const reply = await azure.httpClient.sendRequest({ ...request, headers: createHttpHeaders(headers) });
    pipe.write(JSON.stringify({ status: reply.status, headers: reply.headers.toJSON(), delayMs: time.delayMs }));
    pipe.write(reply.bodyAsText ?? '');
  }
}
