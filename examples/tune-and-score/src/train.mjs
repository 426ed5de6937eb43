// The model is one threshold. This measures it on a fold, or on all the data, and may save it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { customers } from './customers.mjs';

const [threshold, fold, modelFolder] = process.argv.slice(2);
const tested = customers.filter(({ id }) => fold === 'all' || id % 2 === Number(fold));
const right = tested.filter(({ risk, hasLeft }) => risk > Number(threshold) === hasLeft);
console.log(`accuracy=${right.length / tested.length}`);
if (modelFolder) writeFileSync(join(modelFolder, 'model.json'), JSON.stringify({ threshold: Number(threshold) }));
