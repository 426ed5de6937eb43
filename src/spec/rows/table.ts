import type { Problem } from '../../core/base/problem.ts';
import { invalid } from '../document/places.ts';

export interface Table {
  columns: string[];
  rows: string[][];
  doubts?: Doubt[];
}

/** A guess about a file that is read all the same. */
export interface Doubt {
  about: 'encoding' | 'header' | 'units';
  line: number;
  message: string;
  remedy: string;
}

export const badRows = (file: string, line: number, message: string, remedy: string): Problem =>
  invalid({ code: 'malformed_rows', place: `${file}:${line}`, message, remedy });

/** The line, from 1, on which the text that follows `before` starts. */
export const lineAfter = (before: string): number => before.split(/\r\n|\n|\r/).length;
