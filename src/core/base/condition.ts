// A comparison of a named value with a given one, such as `loss<0.3`.

const TESTS = {
  '=': (order: number) => order === 0,
  '!=': (order: number) => order !== 0,
  '<': (order: number) => order < 0,
  '<=': (order: number) => order <= 0,
  '>': (order: number) => order > 0,
  '>=': (order: number) => order >= 0,
};

export interface Condition {
  name: string;
  operator: keyof typeof TESTS;
  value: string;
}

const toNumber = (text: string): number => (text.trim() ? Number(text) : Number.NaN);

/** Gives the condition, or a sentence that says how to mend the text. */
export function parseCondition(text: string): Condition | string {
  const [, name, operator = '', value = ''] = /^\s*(.+?)\s*(!=|<=|>=|==?|<|>)\s*(.*)$/s.exec(text) ?? [];
  if (!name) return 'Write a name, one of = != < <= > >=, and a value.';
  if (/[<>]/.test(operator) && Number.isNaN(toNumber(value))) return `${operator} needs a number.`;
  return { name, operator: operator.replace('==', '=') as Condition['operator'], value };
}

/** Numbers are compared as numbers, so `lr=0.001` holds of `1e-3`. No condition holds of a value that is missing. */
export function holds(
  { operator, value }: Omit<Condition, 'name'>,
  actual: string | number | null | undefined,
): boolean {
  if (actual === undefined || actual === null) return false;
  return TESTS[operator](actual === value ? 0 : toNumber(String(actual)) - toNumber(value));
}
