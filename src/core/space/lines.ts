// The lines of a text that may have millions, without a list of them all.
import type { Sequence } from './range.ts';

/** Where every so manyth line starts is kept, and the others are found from there. */
const STRIDE = 16;

export function* linesOf(text: string): Generator<string> {
  for (let start = 0, end = 0; start <= text.length; start = end + 1) {
    end = endOfLine(text, start);
    yield text.slice(start, end);
  }
}

export function indexLines(text: string): Sequence<string> {
  const starts: number[] = [];
  let length = 0;
  for (let start = 0; start <= text.length; start = endOfLine(text, start) + 1) {
    if (length++ % STRIDE === 0) starts.push(start);
  }
  const at = (index: number): string => {
    let start = starts[Math.floor(index / STRIDE)] ?? text.length;
    for (let skip = index % STRIDE; skip > 0; skip--) start = endOfLine(text, start) + 1;
    return text.slice(start, endOfLine(text, start));
  };
  return { length, at };
}

function endOfLine(text: string, start: number): number {
  const end = text.indexOf('\n', start);
  return end < 0 ? text.length : end;
}
