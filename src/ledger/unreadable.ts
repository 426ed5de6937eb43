// A record that is damaged, or of a later format, must harm no batch but its own.
import { Problem } from '../core/base/problem.ts';

export const isUnreadable = (error: unknown): error is Problem =>
  error instanceof Problem && (error.code === 'damaged_record' || error.code === 'newer_format');

/** For a `catch`, where the caller can go on as if the record were not there. */
export function skipUnreadable(error: unknown): undefined {
  if (!isUnreadable(error)) throw error;
}
