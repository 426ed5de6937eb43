// A file of rows is read a piece at a time, so that its text is never held whole, and other work gets its turn.
import { setImmediate } from 'node:timers/promises';
import { type Bytes, newDecoder } from '../../support/decode-text.ts';

const BLOCK_BYTES = 65_536;

export const LINE_END = /\r\n|\n|\r/;

/** A run of whole lines, or a part of a line that is very long. */
interface Piece {
  text: string;
  /** The line on which it starts, from 1. */
  line: number;
  isLast: boolean;
}

/** Each call reads the text again from its start. */
export type Text = () => AsyncGenerator<Piece>;

/** The line of the file on which this offset into the piece lies. */
export const lineAt = ({ text, line }: Omit<Piece, 'isLast'>, offset = text.length): number =>
  line + text.slice(0, offset).split(LINE_END).length - 1;

export async function* piecesOf(bytes: Bytes, encoding: string): AsyncGenerator<Piece> {
  const decoder = await newDecoder(encoding);
  let [rest, line, at] = ['', 1, 0];
  for (; bytes.length - at > 2 * BLOCK_BYTES; at += BLOCK_BYTES) {
    const text = rest + decoder.write(bytes.subarray(at, at + BLOCK_BYTES));
    // Neither a CRLF nor a character of two halves is ever cut in two.
    const end = text.lastIndexOf('\n') + 1 || text.length - Number(/[\r\ud800-\udbff]/.test(text.slice(-1)));
    const piece = { text: text.slice(0, end), line, isLast: false };
    yield piece;
    [rest, line] = [text.slice(end), lineAt(piece)];
    await setImmediate();
  }
  const text = rest + decoder.write(bytes.subarray(at, bytes.length)) + (decoder.end() ?? '');
  // DOS marked the end of a file with Ctrl-Z.
  yield { text: text.replace(/\cZ\s*$/, ''), line, isLast: true };
}
