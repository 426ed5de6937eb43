import { isUtf8 } from 'node:buffer';

/** What a file is taken for when it is not Unicode, and nobody has named its encoding. */
export const WESTERN = 'windows-1252';

/** How wide text starts, in hex: with a byte order mark, or else with the zeros around an ASCII character. */
const WIDE: [start: RegExp, encoding: string][] = [
  [/^(fffe|..00)0000/, 'utf-32le'],
  [/^0000/, 'utf-32be'],
  [/^(fffe|..00)/, 'utf-16le'],
  [/^(feff|00)/, 'utf-16be'],
];

/** The web's standard decoders know neither UTF-32 nor UTF-16 without a mark, and users' files come in both. */
export const encodingOf = (bytes: Buffer): string =>
  WIDE.find(([start]) => start.test(bytes.toString('hex', 0, 4)))?.[1] ?? (isUtf8(bytes) ? 'utf-8' : WESTERN);

/** Here alone do a user's bytes become text. */
export const decodeText = async (bytes: Buffer, encoding = encodingOf(bytes)): Promise<string> =>
  (await import('iconv-lite')).default.decode(bytes, encoding);

/** The same for a large file, a block at a time. */
export const newDecoder = async (
  encoding: string,
): Promise<{ write(bytes: Buffer): string; end(): string | undefined }> =>
  (await import('iconv-lite')).default.getDecoder(encoding as 'utf8');
