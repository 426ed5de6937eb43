// A log is held as stretches of whole lines. A stretch never changes once it is read, so neither does the page's text, and
// the reader's place and selection stay.
import { call } from '../service.ts';

const FIRST_BYTES = 64_000;
const EARLIER_BYTES = 256_000;
/** The most that one reply holds. */
const REPLY_BYTES = 1 << 20;
const MOST_HELD_BYTES = 4 * REPLY_BYTES;
const [LINE_FEED, RETURN] = [10, 13];
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours and cursor moves mean nothing here
const TERMINAL_CODES = /\x1b\[[\d;?]*[a-z]/gi;

export interface Stretch {
  /** Where in the log it begins. */
  from: number;
  text: string;
}

export interface Tail {
  stretches: [Stretch, ...Stretch[]];
  /** The last line, while it has no end. It is read again each time, from `next`. */
  open: string;
  next: number;
  /** How far the log has been read, and how long it is. */
  to: number;
  size: number;
}

async function readBytes(path: string, range: string, signal?: AbortSignal) {
  const { bytes, headers } = await call(path + range, { signal });
  return { bytes, size: Number(headers.get('x-log-size')) };
}

/** The text as a terminal would leave it: of a line that was redrawn after `\r`, only the last drawing. */
function shown(bytes: Uint8Array): string {
  const lines = new TextDecoder().decode(bytes).replace(TERMINAL_CODES, '').split('\n');
  return lines.map((line) => line.split('\r').findLast(Boolean) ?? '').join('\n');
}

/** Where the first whole line begins, in bytes that were read from the middle of a log. */
const startOfLine = (bytes: Uint8Array, from: number): number =>
  from === 0 ? 0 : bytes.subarray(0, -1).indexOf(LINE_FEED) + 1;

/**
 * Reads what has been added since `last`. A reader who is following a log that outgrows what can be held gets its end
 * afresh. One who is not keeps what they have.
 */
export async function readOn(
  path: string,
  signal: AbortSignal,
  last: Tail | undefined,
  isFollowing: boolean,
): Promise<Tail> {
  const isFull = last && last.size - last.stretches[0].from > MOST_HELD_BYTES;
  if (last && isFull && !isFollowing) return last;
  if (last && !isFull) {
    const { bytes, size } = await readBytes(path, `&from=${last.next}`, signal);
    if (size - last.next <= REPLY_BYTES || !isFollowing) return extended(last, bytes, size);
  }
  const { bytes, headers } = await call(path, { headers: { range: `bytes=-${FIRST_BYTES}` }, signal });
  const from = Number(/\d+/.exec(headers.get('content-range') ?? '0'));
  const next = from + startOfLine(bytes, from);
  return extended(
    { stretches: [{ from: next, text: '' }], next },
    bytes.subarray(next - from),
    Number(headers.get('x-log-size')),
  );
}

function extended({ stretches, next }: Pick<Tail, 'stretches' | 'next'>, bytes: Uint8Array, size: number): Tail {
  const whole = bytes.lastIndexOf(LINE_FEED) + 1;
  // A progress bar can go on for megabytes with no line feed. What it has drawn over need not be read again.
  const lastDrawn = bytes.findLastIndex((byte) => byte !== RETURN);
  const redrawnAt = bytes.subarray(0, Math.max(0, lastDrawn)).lastIndexOf(RETURN) + 1;
  const isEndless = whole === 0 && redrawnAt === 0 && bytes.length >= REPLY_BYTES;
  const closed = isEndless ? bytes.length : whole;
  return {
    stretches: closed > 0 ? [...stretches, { from: next, text: shown(bytes.subarray(0, closed)) }] : stretches,
    open: shown(bytes.subarray(closed)),
    next: next + Math.max(closed, redrawnAt),
    to: next + bytes.length,
    size,
  };
}

export async function readBefore(path: string, end: number): Promise<Stretch> {
  const from = Math.max(0, end - EARLIER_BYTES);
  const { bytes } = await readBytes(path, `&from=${from}&length=${end - from}`);
  const start = startOfLine(bytes, from);
  const whole = bytes.lastIndexOf(LINE_FEED) + 1;
  // Its last line goes on in the next stretch, which has drawn over it if it is a progress bar.
  return { from: from + start, text: shown(bytes.subarray(start, bytes.includes(RETURN, whole) ? whole : undefined)) };
}

/** The log byte for byte, as far as it had got when this began. */
export async function readWhole(path: string, onShare: (share: number) => void): Promise<Blob> {
  const parts: Blob[] = [];
  for (let from = 0, end = Number.POSITIVE_INFINITY; from < end; ) {
    const { bytes, size } = await readBytes(path, `&from=${from}`);
    parts.push(new Blob([bytes]));
    from += bytes.length;
    end = bytes.length > 0 ? Math.min(end, size) : from;
    onShare(from / (end || 1));
  }
  return new Blob(parts, { type: 'text/plain' });
}
