/**
 * Where an attempt runs, by name. The default target is the batch's workspace, on whatever compute the job itself names.
 * Any other is a compute with a limit. `admission/targets.ts` knows what each allows.
 */
export type Target = string;

export const DEFAULT_TARGET: Target = '';

/** Undefined where the job's own compute stands. */
export const computeOf = (target: Target): string | undefined => target || undefined;
