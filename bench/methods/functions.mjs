// Two standard test functions for global optimization, from Dixon and Szegő (1978).
const { PI, cos, exp } = Math;

const hartmann = {
  alpha: [1, 1.2, 3, 3.2],
  a: [
    [10, 3, 17, 3.5, 1.7, 8],
    [0.05, 10, 17, 0.1, 8, 14],
    [3, 3.5, 1.7, 10, 17, 8],
    [17, 8, 0.05, 10, 0.1, 14],
  ],
  p: [
    [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886],
    [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991],
    [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.665],
    [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381],
  ],
};

const sum = (terms) => terms.reduce((total, term) => total + term, 0);

export const FUNCTIONS = {
  Branin: {
    bounds: [
      [-5, 10],
      [0, 15],
    ],
    minimum: 5 / (4 * PI),
    value: ([x, y]) =>
      (y - (5.1 * x ** 2) / (4 * PI ** 2) + (5 * x) / PI - 6) ** 2 + 10 * (1 - 1 / (8 * PI)) * cos(x) + 10,
  },
  'Hartmann-6': {
    bounds: Array(6).fill([0, 1]),
    minimum: -3.32237,
    constants: hartmann,
    value(point) {
      const { alpha, a, p } = hartmann;
      return -sum(alpha.map((each, i) => each * exp(-sum(point.map((x, j) => a[i][j] * (x - p[i][j]) ** 2)))));
    },
  },
};
