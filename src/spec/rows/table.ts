import type { Problem } from '../../core/base/problem.ts';
import { invalid } from '../document/places.ts';

/** Takes the rows of a table in their order. */
export type AddRow = (cells: string[]) => void;

/** What a reader knows of a table once it has passed on the last row. */
export interface Table {
  columns: string[];
  doubts?: Doubt[];
}

/** A guess about a file that is read all the same. */
export interface Doubt {
  about: 'encoding' | 'header' | 'units' | 'comment';
  line: number;
  message: string;
  remedy: string;
}

export const badRows = (file: string, line: number, message: string, remedy: string): Problem =>
  invalid({ code: 'malformed_rows', place: `${file}:${line}`, message, remedy });
