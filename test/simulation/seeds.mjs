// Plain JavaScript, since `run.mjs` reads it before anything is bundled.

/** From this seed on, batches are spread over several workspaces. */
export const SPREAD_FROM = 2_000_001;

export const seedsFrom = (first, length, step = 1) => Array.from({ length }, (_, at) => first + at * step);
