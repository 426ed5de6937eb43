import type { Json } from '../base/json.ts';

/** A number, or text that is one once its parameters are filled in. */
export type Numeric = number | string;

/** Settings that amlherd passes on without acting on them. */
export type AzureFields = Record<string, Json>;
