const BITS = 32;

/**
 * For each dimension after the first: a primitive polynomial, then its first direction numbers. They are Joe and Kuo's
 * set new-joe-kuo-6.21201, from "Constructing Sobol sequences with better two-dimensional projections" (2008).
 */
const TABLE = `3 1, 7 1 3, 11 1 3 1, 13 1 1 1, 19 1 1 3 3, 25 1 3 5 13, 37 1 1 5 5 17, 41 1 1 5 5 5, 47 1 1 7 11 19,
  55 1 1 5 1 1, 59 1 1 1 3 11, 61 1 3 5 5 31, 67 1 3 3 9 7 49, 91 1 1 1 15 21 21, 97 1 3 1 13 27 49,
  103 1 1 1 15 7 5, 109 1 3 1 15 13 25, 115 1 1 5 5 19 61, 131 1 3 7 11 23 15 103, 137 1 3 7 13 13 15 69`;

function directionsOf([polynomial = 1, ...numbers]: number[]): number[] {
  const degree = numbers.length;
  const directions = numbers.map((number, bit) => number << (BITS - 1 - bit));
  const back = (steps: number): number => directions.at(-steps) ?? 0;
  while (directions.length < BITS) {
    let next = back(degree) >>> degree;
    for (let steps = 1; steps <= degree; steps++) if ((polynomial >> (degree - steps)) & 1) next ^= back(steps);
    directions.push(next);
  }
  return directions;
}

const DIRECTIONS = [
  Array.from({ length: BITS }, (_, bit) => 1 << (BITS - 1 - bit)),
  ...TABLE.split(',').map((row) => directionsOf(row.trim().split(' ').map(Number))),
];

/**
 * Point `index` of the Sobol sequence, with each coordinate's bits flipped by those of `shift`. That gives every seed
 * its own points, and keeps them as even. Beyond the table's dimensions the point is shorter than `shift`.
 */
export function sobolPoint(index: number, shift: number[]): number[] {
  const gray = index ^ (index >>> 1);
  return DIRECTIONS.slice(0, shift.length).map((directions, dimension) => {
    const start = (shift[dimension] ?? 0) * 2 ** BITS;
    return (directions.reduce((bits, each, bit) => ((gray >>> bit) & 1 ? bits ^ each : bits), start) >>> 0) / 2 ** BITS;
  });
}
