import { blobCall } from '../storage/blob-upload.ts';
import type { Call } from '../transport/connection.ts';
import type { Send } from '../transport/data-planes.ts';
import { asFailed, type Failed } from '../transport/reply.ts';

/** A stretch of a log, and the size of the whole so far. */
export interface LogRange {
  bytes: Buffer;
  size: number;
}

/**
 * The request that reads a log. A log in a datastore that keeps no key has no signature, and is read with our own
 * identity.
 */
export function logCall(address: string, headers: Record<string, string> = {}): Call {
  const [url = '', signature] = address.split(/\?(.*)/s);
  return blobCall({ url, signature }, { bytes: true, headers });
}

/** Reads a stretch of a log. A log that is not there yet reads as empty. */
export async function readRange(
  url: string | undefined,
  from: number,
  length: number,
  send: Send,
): Promise<LogRange | Failed> {
  if (!url) return { bytes: Buffer.alloc(0), size: 0 };
  const reply = await send(logCall(url, { range: `bytes=${from}-${from + length - 1}` }));
  if (reply.kind === 'refused' && [404, 416].includes(reply.status)) return { bytes: Buffer.alloc(0), size: from };
  if (reply.kind !== 'accepted') return asFailed(reply);
  const bytes = reply.body as Buffer;
  if (reply.status === 200) return { bytes: bytes.subarray(from, from + length), size: bytes.length };
  return { bytes, size: Number(reply.headers.get('content-range')?.split('/')[1]) || from + bytes.length };
}
