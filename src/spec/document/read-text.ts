import { readSync } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { type Bytes, decodeText } from '../../support/decode-text.ts';
import { MAX_DOCUMENT_LENGTH } from './document.ts';
import { invalid, quote, tooLarge } from './places.ts';

const REASONS: Record<string, string> = {
  ENOENT: 'does not exist',
  ENOTDIR: 'does not exist',
  EISDIR: 'is a folder, not a file',
  EACCES: 'may not be read',
};

/** The text of a file that the user named. `place` is where the file was named. */
export const readText = async (path: string, place?: string): Promise<string> =>
  withBytes(path, place, 2 * MAX_DOCUMENT_LENGTH, (bytes) => decodeText(bytes.subarray(0, bytes.length)));

/** A batch that is named `-` is read from standard input. Its paths start from the working folder. */
export async function readBatchText(path: string): Promise<string> {
  if (path !== '-') return readText(path);
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > 2 * MAX_DOCUMENT_LENGTH) throw tooLarge(path);
  }
  return decodeText(Buffer.concat(chunks));
}

/** Lends `use` the bytes of a file that the user named, without holding them all in memory. */
export async function withBytes<T>(
  path: string,
  place: string | undefined,
  maxBytes: number,
  use: (bytes: Bytes) => Promise<T>,
): Promise<T> {
  const refuse = (error: NodeJS.ErrnoException): never => {
    const message = `${quote(path, 300)} ${REASONS[error.code ?? ''] ?? `cannot be read (${error.code})`}.`;
    const remedy = place ? 'Check the path, which starts from the file that names it.' : 'Check the path.';
    throw invalid({ code: 'unreadable_file', place: place ?? path, message, remedy });
  };
  const found = await stat(path).catch(refuse);
  // A device such as /dev/zero has no size and no end.
  if (found.size > maxBytes || found.isCharacterDevice()) throw tooLarge(path);
  const file = await open(path).catch(refuse);
  const subarray = (start: number, end: number): Buffer => {
    const block = Buffer.allocUnsafe(end - start);
    return block.subarray(0, readSync(file.fd, block, 0, block.length, start));
  };
  try {
    // A pipe has no size, and can be read only once.
    return await use(
      found.isFile() && found.size > 0 ? { length: found.size, subarray } : await file.readFile().catch(refuse),
    );
  } finally {
    await file.close();
  }
}
