import { toTwelveDigits } from '../base/numbers.ts';

/**
 * Azure ML's distributions, but for `choice`, which is a list. The bounds of the log forms are exponents, and the q
 * forms round to a multiple of `q`: https://learn.microsoft.com/azure/machine-learning/reference-yaml-job-sweep
 */
export type Distribution =
  | { type: 'randint'; upper: number }
  | { type: 'uniform' | 'loguniform' | 'quniform' | 'qloguniform'; min_value: number; max_value: number; q?: number }
  | { type: 'normal' | 'lognormal' | 'qnormal' | 'qlognormal'; mu: number; sigma: number; q?: number };

/** The value that a share `u` of all draws lies below. */
export function quantile(distribution: Distribution, u: number): number {
  if (distribution.type === 'randint') return Math.floor(u * distribution.upper);
  const plain =
    'mu' in distribution
      ? distribution.mu + distribution.sigma * normalQuantile(u)
      : distribution.min_value + u * (distribution.max_value - distribution.min_value);
  const value = distribution.type.includes('log') ? Math.exp(plain) : plain;
  return distribution.q ? Math.round(value / distribution.q) * distribution.q : value;
}

const polynomial = (x: number, coefficients: number[]): number => coefficients.reduce((sum, each) => sum * x + each, 0);

/** Within 0.00045 of the true value: Abramowitz and Stegun, Handbook of Mathematical Functions, 26.2.23. */
export function normalQuantile(u: number): number {
  const tail = Math.max(Math.min(u, 1 - u), 2 ** -33);
  const t = Math.sqrt(-2 * Math.log(tail));
  const z = t - polynomial(t, [0.010328, 0.802853, 2.515517]) / polynomial(t, [0.001308, 0.189269, 1.432788, 1]);
  return u < 0.5 ? -z : z;
}

/** A whole number has no noise, and keeps all its digits. */
export const tidy = (value: number): number => (Number.isInteger(value) ? value : toTwelveDigits(value));
