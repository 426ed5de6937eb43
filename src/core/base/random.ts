/** Draws a number from 0 up to, but not including, 1. */
export type Random = () => number;

/** The same seed gives the same draws on every machine: a Weyl sequence through MurmurHash3's 32-bit finalizer. */
export function seededRandom(seed: number): Random {
  let state = mix(seed);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    return mix(state) / 2 ** 32;
  };
}

function mix(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/** Draws `length` lower-case letters and digits. */
export function randomText(random: Random, length: number): string {
  return Array.from({ length }, () => Math.floor(random() * 36).toString(36)).join('');
}

/** The pause after `failures` failures in a row: it doubles up to `maxMs`, and jitter takes up to half of it off. */
export function backoffMs(failures: number, firstMs: number, maxMs: number, random: Random): number {
  return Math.round(Math.min(firstMs * 2 ** (failures - 1), maxMs) * (1 - random() / 2));
}
