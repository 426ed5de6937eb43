import { createHash } from 'node:crypto';

/** Stored names and contents are made with it, so it can never change. */
export const digest = (...parts: unknown[]): string => createHash('sha256').update(JSON.stringify(parts)).digest('hex');
