// Whatever a user or a job wrote passes through here before a terminal shows it.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: control characters are the subject here
import { stripVTControlCharacters } from 'node:util';

/** Control characters but tab and newline, and the marks that reorder a line. */
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/**
 * Removes control characters, but keeps lines and tabs. A progress bar's carriage returns become lines, so nothing can
 * overwrite anything.
 */
export function cleanLines(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r+\n?/g, '\n')
    .replace(CONTROL, '');
}

export const clean = (text: string): string => cleanLines(text).replace(/\n/g, '\\n').replace(/\t/g, '\\t');
