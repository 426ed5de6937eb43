export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** A map from outside, whose shape may not have been checked yet. */
export type Tree = Record<string, unknown>;

export const isTree = (value: unknown): value is Tree =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
