// Estimates pi from the share of random points in a square that fall inside a quarter circle.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const [darts, seed] = process.argv.slice(2, 4).map(Number);
const output = process.argv[4];

// Real jobs fail now and then. So that there is something to resubmit, some items here fail their first attempt.
if (process.env.AMLHERD_ATTEMPT === '1' && Number(process.env.AMLHERD_ITEM) % 5 === 2) {
  console.error('Error: the dartboard fell off the wall (staged, on this attempt only)');
  process.exit(1);
}

// The minimal standard generator of Park and Miller.
const MODULUS = 2 ** 31 - 1;
let state = seed * 7919;
function random() {
  state = (state * 48_271) % MODULUS;
  return state / MODULUS;
}

let hits = 0;
for (let dart = 0; dart < darts; dart++) if (random() ** 2 + random() ** 2 < 1) hits++;

const pi = (4 * hits) / darts;
const error = Math.abs(pi - Math.PI);
console.log(`darts=${darts} pi=${pi} error=${error.toExponential(2)}`);
writeFileSync(join(output, 'estimate.json'), `${JSON.stringify({ darts, seed, pi, error })}\n`);
