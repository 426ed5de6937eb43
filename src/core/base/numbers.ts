/** A computed number without the noise in its last digits, so that 3 * 0.1 reads 0.3. */
export const toTwelveDigits = (value: number): number => Number(value.toPrecision(12));

/** A number as people and programs write one, with no grouping. */
export const DECIMAL = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
