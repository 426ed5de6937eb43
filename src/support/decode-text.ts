import { isUtf8 } from 'node:buffer';

/** What a file is taken for when it is not Unicode, and nobody has named its encoding. */
export const WESTERN = 'windows-1252';

/** A Buffer, or a file that is read from the disk as its parts are asked for. */
export interface Bytes {
  length: number;
  subarray(start: number, end: number): Buffer;
}

const BLOCK_BYTES = 65_536;

/** How wide text starts, in hex: with a byte order mark, or else with the zeros around an ASCII character. */
const WIDE: [start: RegExp, encoding: string][] = [
  [/^(fffe|..00)0000/, 'utf-32le'],
  [/^0000/, 'utf-32be'],
  [/^(fffe|..00)/, 'utf-16le'],
  [/^(feff|00)/, 'utf-16be'],
];

/** The web's standard decoders know neither UTF-32 nor UTF-16 without a mark, and users' files come in both. */
export const encodingOf = (bytes: Bytes): string =>
  WIDE.find(([start]) => start.test(bytes.subarray(0, 4).toString('hex')))?.[1] ??
  (isAllUtf8(bytes) ? 'utf-8' : WESTERN);

function isAllUtf8(bytes: Bytes): boolean {
  for (let start = 0, end = 0; start < bytes.length; start += end) {
    // A block takes in the rest of its last character, whose up to three further bytes all start with the bits 10.
    const block = bytes.subarray(start, start + BLOCK_BYTES + 3);
    for (end = BLOCK_BYTES; (block[end] ?? 0) >> 6 === 0b10; ) end++;
    if (!isUtf8(block.subarray(0, end))) return false;
  }
  return true;
}

/** Here alone do a user's bytes become text. */
export const decodeText = async (bytes: Buffer, encoding = encodingOf(bytes)): Promise<string> =>
  (await import('iconv-lite')).default.decode(bytes, encoding);

/** The same for a large file, a block at a time. */
export const newDecoder = async (
  encoding: string,
): Promise<{ write(bytes: Buffer): string; end(): string | undefined }> =>
  (await import('iconv-lite')).default.getDecoder(encoding as 'utf8');
