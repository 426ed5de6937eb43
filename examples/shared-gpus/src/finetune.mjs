// Adapts a frozen linear model to a new task by training only a low-rank correction, `up` times `down`, as LoRA does.
import { writeFileSync } from 'node:fs';

const [rank, lr] = process.argv.slice(2, 4).map(Number);
const SIZE = 8;

// A real fine-tune would download its base model with this token. Printing it is a slip, and the log shows `***`.
if (!process.env.HF_TOKEN) throw new Error('HF_TOKEN is not set');
console.log(`Loading the base model with the token ${process.env.HF_TOKEN}`);

let seed = 1;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return (2 * seed) / 2_147_483_647 - 1;
}
const vector = (length, scale = 1) => Array.from({ length }, () => scale * random());
const matrix = (rows, columns, scale) => Array.from({ length: rows }, () => vector(columns, scale));
const times = (rows, x) => rows.map((row) => row.reduce((sum, weight, at) => sum + weight * x[at], 0));

const base = matrix(SIZE, SIZE);
function predict({ up, down }, x) {
  const correction = times(up, times(down, x));
  return times(base, x).map((y, at) => y + correction[at]);
}

// The new task differs from the old one in three directions, so a lower rank cannot learn it.
const task = { up: matrix(SIZE, 3), down: matrix(3, SIZE) };
const examples = (count) => matrix(count, SIZE).map((x) => ({ x, y: predict(task, x).map((y) => y + random() / 10) }));
const [training, validation] = [examples(100), examples(50)];

const adapter = { up: matrix(SIZE, rank, 0), down: matrix(rank, SIZE, 0.3) };
const errors = ({ x, y }) => predict(adapter, x).map((guess, at) => guess - y[at]);

for (let epoch = 1; epoch <= 5; epoch++) {
  for (const example of training) {
    const [error, hidden] = [errors(example), times(adapter.down, example.x)];
    const blame = hidden.map((_, k) => error.reduce((sum, each, at) => sum + each * adapter.up[at][k], 0));
    adapter.up = adapter.up.map((row, at) => row.map((weight, k) => weight - lr * error[at] * hidden[k]));
    adapter.down = adapter.down.map((row, k) => row.map((weight, at) => weight - lr * blame[k] * example.x[at]));
  }
  const squares = validation.flatMap(errors).map((error) => error ** 2);
  console.log(`epoch=${epoch} val_loss=${(squares.reduce((a, b) => a + b) / squares.length).toFixed(4)}`);
}
writeFileSync(`${process.argv[4]}/adapter.json`, JSON.stringify(adapter));
