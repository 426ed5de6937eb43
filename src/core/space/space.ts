// What a batch says about its items, as it is written. `docs/reference/search.md` explains it.
import type { Params } from '../base/params.ts';
import type { Distribution } from './distribution.ts';
import type { Range } from './range.ts';

/** One entry of the matrix. The entries of a map vary together: key `k` under `x` is the parameter `x.k`. */
export type Dimension = string[] | Params[] | Range | Distribution | Files;

export type Matrix = Record<string, Dimension>;

/** The files under a datastore path, which only the workspace can list. */
export interface Files {
  files: string;
  pattern?: string[];
  regex?: string;
}

/** A table. Each line of `lines` is a JSON list of texts, so that a million rows are one string until one is needed. */
export interface Rows {
  columns: string[];
  lines: string;
}

/** A table in the ledger, where its rows are in records of their own. It is never part of a batch that is sent. */
export interface StoredRows {
  columns: string[];
  count: number;
  /** In order, each with the index of its first row. */
  records: { name: string; first: number }[];
}

/** A table in a datastore, which only the workspace can read. */
export interface RowsFile {
  file: string;
  separator?: string;
  encoding?: string;
  header_line?: number;
  decimal?: 'comma' | 'point';
}

/** Leaves out the items in which every parameter named has one of the values given. */
export type Exclusion = Record<string, string[]>;

export type SearchSettings = Method & {
  /** The first points. The search supplies the parameters that one leaves out. */
  start?: Params[];
};

export type Method =
  { method: 'grid'; count?: number } | { method: 'random' | 'sobol'; count: number; seed: number } | Bayesian | Halving;

export interface Bayesian {
  method: 'bayesian';
  count: number;
  seed: number;
  /** How many points are drawn before any result is known, and the most that are ever out at once. */
  initial?: number;
}

export interface Halving {
  method: 'halving';
  /** How many points the first rung has. By default, as many as leave one for the last. */
  count?: number;
  seed: number;
  /** The parameter that grows from `min` to `max`, by `rate` at each rung. */
  resource: string;
  min: number;
  max: number;
  rate: number;
}

/** Each entry of a matrix, or of several that are joined, with the keys that lead to it. */
export function dimensionsOf<T = Dimension>(
  matrix: NoInfer<Record<string, T> | Record<string, T>[]> | undefined,
): { name: string; dimension: T; path: (string | number)[] }[] {
  return [matrix ?? []].flat().flatMap((each, index) =>
    Object.entries<T>(Object(each)).map(([name, dimension]) => ({
      name,
      dimension,
      path: Array.isArray(matrix) ? ['matrix', index, name] : ['matrix', name],
    })),
  );
}

export const isFiles = (dimension: Dimension): dimension is Files => 'files' in dimension;
