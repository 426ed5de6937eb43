export interface Condition {
  scope: string;
  key: string;
  /** The values of an `IN`. */
  among?: string[];
  holds(value: unknown): boolean;
}

const CONDITION =
  /\s*(attributes|tags|metrics|params)\.([\w.-]+|`[^`]+`|"[^"]+")\s*(!=|>=|<=|=|>|<|IN)\s*('[^']*'|"[^"]*"|\([^)]*\)|[-+.\de]+)\s*(?:AND\b|$)/giy;

const COMPARISONS: Record<string, (left: number, right: number) => boolean> = {
  '=': (left, right) => left === right,
  '!=': (left, right) => left !== right,
  '>': (left, right) => left > right,
  '>=': (left, right) => left >= right,
  '<': (left, right) => left < right,
  '<=': (left, right) => left <= right,
};

const unquote = (text: string): string => text.trim().replace(/^(['"`])(.*)\1$/s, '$2');

/** Reads the filter of a search for runs. Azure joins conditions with `AND` alone; anything else gives undefined. */
export function parseRunFilter(filter: string): Condition[] | undefined {
  const matches = [...filter.trim().matchAll(CONDITION)];
  if (matches.map(([whole]) => whole).join('') !== filter.trim()) return undefined;
  return matches.map(([, scope = '', quotedKey = '', operator = '', operand = '']) => {
    const key = unquote(quotedKey);
    const compare = COMPARISONS[operator];
    if (!compare) {
      const among = operand.slice(1, -1).split(',').map(unquote);
      return { scope, key, among, holds: (value) => among.includes(`${value}`) };
    }
    if (scope === 'metrics') {
      return { scope, key, holds: (value) => typeof value === 'number' && compare(value, Number(operand)) };
    }
    const wanted = key === 'status' ? unquote(operand).toUpperCase() : unquote(operand);
    return { scope, key, holds: (value) => typeof value === 'string' && compare(value.localeCompare(wanted), 0) };
  });
}
