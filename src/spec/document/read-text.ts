import { readFile, stat } from 'node:fs/promises';
import { decodeText } from '../../support/decode-text.ts';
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
  decodeText(await readBytes(path, place, 2 * MAX_DOCUMENT_LENGTH));

export async function readBytes(path: string, place: string | undefined, maxBytes: number): Promise<Buffer> {
  const refuse = (error: NodeJS.ErrnoException): never => {
    const message = `${quote(path, 300)} ${REASONS[error.code ?? ''] ?? `cannot be read (${error.code})`}.`;
    const remedy = place ? 'Check the path, which starts from the file that names it.' : 'Check the path.';
    throw invalid({ code: 'unreadable_file', place: place ?? path, message, remedy });
  };
  const found = await stat(path).catch(refuse);
  // A device such as /dev/zero has no size and no end.
  if (found.size > maxBytes || found.isCharacterDevice()) throw tooLarge(path);
  return readFile(path).catch(refuse);
}
