/**
 * Where an attempt runs, by name. The default target is the batch's workspace, on whatever compute the job itself names.
 * Any other is a compute with a limit. `admission/targets.ts` alone knows what a name stands for.
 */
export type Target = string;

export const DEFAULT_TARGET: Target = '';
