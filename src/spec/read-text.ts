import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { MAX_DOCUMENT_LENGTH, tooLarge } from './document.ts';
import { invalid, quote } from './places.ts';

const REASONS: Record<string, string> = {
  ENOENT: 'does not exist',
  ENOTDIR: 'does not exist',
  EISDIR: 'is a folder, not a file',
  EACCES: 'may not be read',
};

/** A file's text, however an editor or a shell encoded it. `place` is where the file was named. */
export async function readText(path: string, place?: string): Promise<string> {
  const refuse = (error: NodeJS.ErrnoException): never => {
    const message = `${quote(path, 300)} ${REASONS[error.code ?? ''] ?? `cannot be read (${error.code})`}.`;
    const remedy = place ? 'Check the path, which starts from the file that names it.' : 'Check the path.';
    throw invalid({ code: 'unreadable_file', place: place ?? path, message, remedy });
  };
  const found = await stat(path).catch(refuse);
  // A device such as /dev/zero has no size and no end.
  if (found.size > 2 * MAX_DOCUMENT_LENGTH || found.isCharacterDevice()) throw tooLarge(path);
  return decode(await readFile(path).catch(refuse));
}

async function decode(bytes: Buffer): Promise<string> {
  const encoding = wideEncoding(bytes);
  if (!encoding && isUtf8(bytes)) return bytes.toString();
  // Node 20's own decoder reads windows-1252 as Latin-1.
  const { default: iconv } = await import('iconv-lite');
  return iconv.decode(bytes, encoding ?? 'windows-1252');
}

/** Told by the byte order mark, or else by the zeros around a first ASCII character. */
function wideEncoding(bytes: Buffer): string | undefined {
  const start = bytes.toString('hex', 0, 4);
  if (/^(fffe|..00)0000/.test(start)) return 'utf-32le';
  if (/^0000/.test(start)) return 'utf-32be';
  if (/^(fffe|..00)/.test(start)) return 'utf-16le';
  return /^(feff|00)/.test(start) ? 'utf-16be' : undefined;
}
