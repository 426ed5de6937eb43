// Keeps a scalar as it was typed, until a field says whether it wants text, a number or a flag.

import { DECIMAL } from '../../core/base/numbers.ts';

/**
 * YAML turns `1.10` into 1.1 and `no` into false, and only a field knows whether that is wanted. So an unquoted scalar
 * that could be more than text is read as a symbol holding its source, and each field takes it as it needs.
 */
export const bare = (source: string): string | symbol => (readBare(source) === source ? source : Symbol(source));

/** `null` in a document that is JSON, where it cannot have been meant as a word. Only rows tell it from YAML's. */
export const JSON_NULL = Symbol('null');

/** A scalar as it was typed. Anything else is returned as it is. */
export function asText(value: unknown): unknown {
  if (typeof value === 'symbol') return value.description;
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : value;
}

/** A scalar as YAML means it. */
export const asValue = (value: unknown): unknown =>
  typeof value === 'symbol' ? readBare(value.description ?? '') : value;

/** A key that is missing, or has no value. */
export const isAbsent = (value: unknown): boolean => (asValue(value) ?? null) === null;

// What YAML 1.1, as PyYAML reads it, takes for booleans and numbers: https://yaml.org/type/
const TRUE = /^(true|True|TRUE|yes|Yes|YES|on|On|ON)$/;
const FALSE = /^(false|False|FALSE|no|No|NO|off|Off|OFF)$/;
const INTEGER = /^[-+]?(0b[01][01_]*|0x[\da-fA-F][\da-fA-F_]*|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$/;
const FLOAT = /^([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?$/;

function readBare(source: string): string | number | boolean | null {
  if (/^(~|null|Null|NULL)$/.test(source)) return null;
  if (TRUE.test(source) || FALSE.test(source)) return TRUE.test(source);
  if (INTEGER.test(source)) return Number(readInteger(source));
  const number = FLOAT.test(source) || DECIMAL.test(source) ? Number(source.replaceAll('_', '')) : Number.NaN;
  return Number.isFinite(number) ? number : source;
}

function readInteger(source: string): bigint {
  const parts = source.replace(/[-+_]/g, '').replace(/^0(?=\d)/, '0o');
  const size = parts.split(':').reduce((total, part) => total * 60n + BigInt(part), 0n);
  return source.startsWith('-') ? -size : size;
}

/** A scalar as `az ml` sends it: read by PyYAML, then printed by Python. */
export function asPythonText(value: unknown): unknown {
  const source = asText(value);
  if (typeof value === 'string' || typeof source !== 'string') return source;
  if (TRUE.test(source)) return 'True';
  if (FALSE.test(source)) return 'False';
  if (INTEGER.test(source)) return String(readInteger(source));
  return FLOAT.test(source) ? pythonFloat(Number(source.replaceAll('_', ''))) : source;
}

export function pythonFloat(number: number): string {
  const size = Math.abs(number);
  if (size !== 0 && (size < 1e-4 || size >= 1e16)) return number.toExponential().replace(/(?<=e[-+])\d$/, '0$&');
  return Number.isInteger(number) ? number.toFixed(1) : String(number);
}
