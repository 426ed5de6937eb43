import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import {
  createHttpHeaders,
  type HttpClient,
  type PipelineRequest,
  type PipelineResponse,
  RestError,
} from '@azure/core-rest-pipeline';
import type { Reply } from '../../../src/emulator/model/http.ts';
import type { Handler } from '../../../src/emulator/workspace.ts';
import type { Clock } from '../../../src/support/clock.ts';

/** Plugs a workspace into an Azure SDK client in place of the network. It waits on `clock` and on nothing else. */
export function asHttpClient(handle: Handler, clock: Clock): HttpClient {
  return {
    async sendRequest(request) {
      const { method, url, abortSignal } = request;
      const body = typeof request.body === 'string' ? request.body : await bytesOf(request.body);
      if (abortSignal?.aborted) throw aborted();
      const { result, delayMs } = handle({ method, url, headers: headersOf(request), body });
      if (delayMs > 0) await wait(clock, delayMs, request);
      if (typeof result === 'string') throw new RestError(`connect ${result}`, { code: result, request });
      return toResponse(request, result);
    },
  };
}

const aborted = (): Error => Object.assign(new Error('The operation was aborted.'), { name: 'AbortError' });

async function wait(clock: Clock, delayMs: number, { timeout, abortSignal }: PipelineRequest): Promise<void> {
  const waitMs = Math.min(delayMs, timeout || Infinity);
  if (Number.isFinite(waitMs)) await clock.sleep(waitMs, abortSignal as AbortSignal | undefined);
  else await new Promise((resolve) => abortSignal?.addEventListener('abort', resolve));
  if (abortSignal?.aborted || waitMs < delayMs) throw aborted();
}

async function bytesOf(body: PipelineRequest['body']): Promise<Buffer | string> {
  const source = typeof body === 'function' ? body() : body;
  if (!source) return '';
  if (ArrayBuffer.isView(source)) return Buffer.from(source.buffer, source.byteOffset, source.byteLength);
  return source instanceof ArrayBuffer ? Buffer.from(source) : buffer(source as NodeJS.ReadableStream);
}

// @azure/storage-blob hands its `httpClient` an older kind of headers, and expects them back: they have `toJson`.

function headersOf({ headers }: PipelineRequest): Record<string, string> {
  return 'toJson' in headers && typeof headers.toJson === 'function' ? headers.toJson() : headers.toJSON();
}

function toResponse(request: PipelineRequest, { status, headers, body }: Reply): PipelineResponse {
  const response = { request, status, headers: Object.assign(createHttpHeaders(headers), { toJson: () => headers }) };
  if (request.method === 'HEAD') return response;
  const streamed = request.streamResponseStatusCodes;
  if (streamed?.has(status) || streamed?.has(Infinity)) {
    const chunks = typeof body === 'string' ? [Buffer.from(body)] : body;
    return { ...response, readableStreamBody: Readable.from(chunks, { objectMode: false }) };
  }
  return { ...response, bodyAsText: typeof body === 'string' ? body : Buffer.concat([...body]).toString() };
}
