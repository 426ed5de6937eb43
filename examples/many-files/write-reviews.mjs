// Makes up the 5,000 files that `batch.yml` scores, the same each time.
import { mkdirSync, writeFileSync } from 'node:fs';

const WORDS = 'the kettle lamp radio is was very quite and but good sturdy quiet bright bad flimsy noisy late'.split(
  ' ',
);
const folder = new URL('./reviews/', import.meta.url);

let seed = 1;
function nextWord() {
  seed = (seed * 48_271) % 2_147_483_647;
  return WORDS[seed % WORDS.length];
}

mkdirSync(folder, { recursive: true });
for (let review = 1; review <= 5000; review++) {
  writeFileSync(new URL(`${review}.txt`, folder), `${Array.from({ length: 30 }, nextWord).join(' ')}\n`);
}
