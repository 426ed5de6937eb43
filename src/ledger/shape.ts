// Checks that a record has the shape that its readers rely on. A schema library would do it too, but every command
// reads a record, and `status` must start without loading one.
import { isTree } from '../core/base/json.ts';

/** Gives the path of the first part that does not fit, such as `.items.3.state`, or undefined if all do. */
export type Shape = (value: unknown) => string | undefined;

const where =
  (fits: (value: unknown) => boolean): Shape =>
  (value) =>
    fits(value) ? undefined : '';

export const text = where((value) => typeof value === 'string');
export const number = where((value) => typeof value === 'number');
export const flag = where((value) => typeof value === 'boolean');
export const oneOf = (choices: readonly unknown[]): Shape => where((value) => choices.includes(value));

export const optional =
  (shape: Shape): Shape =>
  (value) =>
    value === undefined ? undefined : shape(value);

export const listOf =
  (shape: Shape): Shape =>
  (value) =>
    Array.isArray(value) ? firstMisfit(value, shape) : '';

export const mapOf =
  (shape: Shape): Shape =>
  (value) =>
    isTree(value) ? firstMisfit(value, shape) : '';

/** A shape for every field that `T` requires, so that the compiler keeps the two in step. */
type Fields<T> = { [Key in keyof T]: Shape };

/** Fields that it does not name may hold anything. */
export function fields<T = object>(shapes: NoInfer<Fields<T>> & Record<string, Shape>): Shape {
  return (value) => {
    if (!isTree(value)) return '';
    for (const key in shapes) {
      const misfit = (shapes[key] as Shape)(value[key]);
      if (misfit !== undefined) return `.${key}${misfit}`;
    }
    return undefined;
  };
}

/** A head can have thousands of tallies, so the place of a misfit is looked for only once there is one. */
function firstMisfit(holder: object, shape: Shape): string | undefined {
  const values: unknown[] = Array.isArray(holder) ? holder : Object.values(holder);
  const at = values.findIndex((value) => shape(value) !== undefined);
  return at < 0 ? undefined : `.${Object.keys(holder)[at]}${shape(values[at])}`;
}
