import { withoutNames } from './signs.ts';

const ABOUT_QUOTA = /(?<![-_/]|disk )quota(?![-_/])/i;
const LIMIT = /(?:quota of|quota is|maximum allowed|current limit|quota limit)(?: is)?:? (\d+)/i;
const NEEDED = /(?:maps to|additional[\w ]{0,20} (?:requested|required)|\brequested:|\bneeded:)(?: is)?:? (\d+)/i;
const NONE_IN_USE = /(?:in use|current usage|currently using):? 0\b/i;
const NEVER_FITS = /JobNodeCountExceeds|MinNodesExceed|less than the requested/i;

/**
 * What Azure's words say of a quota, if anything. One that is `in_use` frees itself. One that is `too_small` would not
 * hold the job even if nothing else ran, and GPU families start at 0. Azure's two forms are "a quota of 4 ... maps to 24
 * vCPUs" (microsoft/InnerEye-DeepLearning#253) and "Maximum allowed: 20, Current in use: 20, Additional requested: 2"
 * (hashicorp/terraform#10056).
 */
export function quotaIn(said: string): 'in_use' | 'too_small' | undefined {
  const text = withoutNames(said);
  if (!ABOUT_QUOTA.test(text)) return undefined;
  const [limit = Number.NaN, needed = Number.NaN] = [LIMIT, NEEDED].map((pattern) => Number(pattern.exec(text)?.[1]));
  if (limit === 0 || needed > limit) return 'too_small';
  if (needed <= limit) return 'in_use';
  return NEVER_FITS.test(text) || NONE_IN_USE.test(text) ? 'too_small' : 'in_use';
}

/** Whether Azure's words tell of a quota that is only in use, so that waiting can help. */
export const isQuota = (said: string): boolean => quotaIn(said) === 'in_use';
