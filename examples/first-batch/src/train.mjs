// Trains a network with one hidden layer to tell two noisy spirals apart, by stochastic gradient descent.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const [lr, width] = process.argv.slice(2, 4).map(Number);
const output = process.argv[4];
const EPOCHS = 200;

// Real jobs fail now and then. So that there is something to resubmit, some items here fail their first attempt.
if (process.env.AMLHERD_ATTEMPT === '1' && Number(process.env.AMLHERD_ITEM) % 5 === 2) {
  console.error('Error: the data loader tripped over a cable (staged, on this attempt only)');
  process.exit(1);
}

// The minimal standard generator of Park and Miller: every job sees the same data.
let state = 2024;
function random() {
  state = (state * 48_271) % (2 ** 31 - 1);
  return state / (2 ** 31 - 1);
}
const noise = () => 2 * random() - 1;

function spirals(count) {
  return Array.from({ length: count }, (_, at) => {
    const [label, radius] = [at % 2, 0.3 + 2.7 * random()];
    const angle = 2.2 * radius + Math.PI * label;
    return { x: radius * Math.cos(angle) + 0.4 * noise(), y: radius * Math.sin(angle) + 0.4 * noise(), label };
  });
}

const [training, validation] = [spirals(300), spirals(300)];
const units = Array.from({ length: width }, () => ({ x: noise(), y: noise(), bias: noise(), out: noise() / width }));

function predict({ x, y }) {
  const hidden = units.map((unit) => Math.tanh(unit.x * x + unit.y * y + unit.bias));
  const logit = hidden.reduce((sum, value, at) => sum + value * units[at].out, 0);
  return { hidden, chance: 1 / (1 + Math.exp(-logit)) };
}

function learn(point) {
  const { hidden, chance } = predict(point);
  const step = lr * (chance - point.label);
  for (const [at, unit] of units.entries()) {
    const inner = step * unit.out * (1 - hidden[at] ** 2);
    unit.out -= step * hidden[at];
    unit.x -= inner * point.x;
    unit.y -= inner * point.y;
    unit.bias -= inner;
  }
}

for (let epoch = 1; epoch <= EPOCHS; epoch++) {
  for (const point of training) learn(point);
  if (epoch % 20 !== 0) continue;
  // How much chance the network gives to the right answer, for each point that it has not trained on.
  const right = validation.map((point) => Math.abs(1 - point.label - predict(point).chance));
  const loss = right.reduce((sum, chance) => sum - Math.log(Math.max(chance, 1e-12)), 0) / right.length;
  const accuracy = right.filter((chance) => chance > 0.5).length / right.length;
  console.log(`epoch=${epoch} val_loss=${loss.toFixed(4)} accuracy=${accuracy.toFixed(3)}`);
}
writeFileSync(join(output, 'weights.json'), `${JSON.stringify(units)}\n`);
