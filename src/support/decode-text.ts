import { isUtf8 } from 'node:buffer';

/** A file's text, however an editor or a shell encoded it. */
export async function decodeText(bytes: Buffer): Promise<string> {
  const encoding = wideEncoding(bytes);
  if (!encoding && isUtf8(bytes)) return bytes.toString().replace(/^\uFEFF/, '');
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
