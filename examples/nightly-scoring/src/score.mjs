// Scores each file of one chunk: a point for each kind word, less one for each unkind one.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const [chunk, reviews, output] = process.argv.slice(2);
const KIND = /\b(good|quick|quiet|sturdy)\b/gi;
const UNKIND = /\b(broken|flimsy|noisy|slow)\b/gi;

const rows = readFileSync(chunk, 'utf8').trimEnd().split('\n');
const lines = rows.map((row) => {
  const { value: file } = JSON.parse(row);
  const text = readFileSync(join(reviews, file), 'utf8');
  return `${file},${[...text.matchAll(KIND)].length - [...text.matchAll(UNKIND)].length}\n`;
});
writeFileSync(join(output, 'scores.csv'), lines.join(''));
console.log(`Scored rows ${process.env.PARAM_ROWS}.`);
