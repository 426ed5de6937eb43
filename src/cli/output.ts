// Answers go to standard output; progress and errors go to standard error.

import type { Slice } from '../batches/queries/query.ts';
import type { ProblemDetails } from '../core/base/problem.ts';
import type { Summary } from '../core/views/types.ts';
import { clean } from '../support/printable.ts';
import { fit, paint, uncolored } from './show/text.ts';

/** The reader of standard output has gone, as `head` does. That is no failure. */
export class OutputClosed extends Error {}

/** Lines at the foot of a terminal that are drawn again and again. */
interface LiveRegion {
  (text: string): void;
  clear(): void;
  done(): void;
}

let region: LiveRegion | undefined;

/** With `AMLHERD_EVENTS=json`, each line of standard error is one of these. The shapes are a public contract. */
type Event =
  | { type: 'note' | 'warning'; message: string }
  | { type: 'progress'; summary: Summary }
  | ({ type: 'error' } & ProblemDetails);

const givesEvents = process.env.AMLHERD_EVENTS === 'json';
// A local job that runs amlherd has not asked for them.
delete process.env.AMLHERD_EVENTS;

export const isInteractive = (stream: NodeJS.WriteStream): boolean => stream.isTTY && process.env.TERM !== 'dumb';

/** The width that lines are cut to. Lines in a pipe are never cut. */
export const widthOf = (stream: NodeJS.WriteStream): number => (stream.isTTY && stream.columns) || Infinity;

function textFor(stream: NodeJS.WriteStream, lines: string[]): string {
  const text = lines.map((line) => `${line}\n`).join('');
  return isInteractive(stream) && !process.env.NO_COLOR ? text : uncolored(text);
}

/**
 * Writes to standard output, and resolves once the reader has taken the data, so that a long answer is never held in
 * memory.
 */
export function write(data: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(data, (error?: NodeJS.ErrnoException | null) => {
      if (error) reject(/EPIPE|DESTROYED/.test(error.code ?? '') ? new OutputClosed() : error);
      else resolve();
    });
  });
}

export const print = (lines: string[]): Promise<void> => write(textFor(process.stdout, lines));

/**
 * JSON that is safe for a terminal. `JSON.stringify` escapes only the first 32 control characters, and terminals act on
 * the others too.
 */
export function toJson(value: unknown, indent?: number): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, indent).replace(/[\x7f-\x9f]/g, escaped);
}

export const printJson = (value: unknown): Promise<void> => write(`${toJson(value, 2)}\n`);

/** One array, an element to a line, from pages that are fetched as they are needed. */
export async function printJsonArray(pages: AsyncIterable<unknown[]> | Iterable<unknown[]>): Promise<void> {
  let separator = '[';
  for await (const page of pages) {
    if (page.length === 0) continue;
    await write(`${separator}\n${page.map((element) => toJson(element)).join(',\n')}`);
    separator = ',';
  }
  await write(separator === '[' ? '[]\n' : '\n]\n');
}

/** Makes way for other lines. The region comes back when it is next drawn. */
export const clearLive = (): void => region?.clear();

/** Tells a program of the event, or a person of the lines. */
export function report(event: Event, lines: string[] = []): void {
  if (!givesEvents && lines.length === 0) return;
  clearLive();
  process.stderr.write(givesEvents ? `${toJson(event)}\n` : textFor(process.stderr, lines));
}

export function note(lines: string[]): void {
  if (lines.length > 0) report({ type: 'note', message: uncolored(lines.join('\n')) }, lines);
}

export const warn = (message: string): void =>
  report({ type: 'warning', message: clean(message) }, [`${paint('yellow', 'warning:')} ${clean(message)}`]);

/** Gives a way to draw the live region, or undefined where standard error is no terminal. */
export async function openLive(): Promise<((lines: string[]) => void) | undefined> {
  if (givesEvents || !isInteractive(process.stderr)) return undefined;
  const { createLogUpdate } = await import('log-update');
  // With the cursor left showing, there is nothing to restore after a kill.
  region ??= createLogUpdate(process.stderr, { showCursor: true });
  return (lines) => {
    const fitted = lines.map((line) => fit(line, widthOf(process.stderr) - 1));
    region?.(textFor(process.stderr, fitted).trimEnd());
  };
}

export function closeLive(): void {
  region?.clear();
  region?.done();
  region = undefined;
}

/** Waits for standard error to drain, since `process.exit` drops what a pipe has not yet taken. */
export async function flush(): Promise<void> {
  await new Promise((resolve) => process.stderr.write('', resolve));
}

/** Passes on a slice of a list, after naming the records that were left out of it. */
export function sayWarnings<T>(slice: Slice<T>): Slice<T> {
  for (const warning of slice.warnings ?? []) warn(warning);
  return slice;
}
