// Lists the customers of one shard who are likely to leave.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { customers } from './customers.mjs';

const [modelFolder, shard, scoresFolder] = process.argv.slice(2);
const { threshold } = JSON.parse(readFileSync(join(modelFolder, 'model.json'), 'utf8'));
const atRisk = customers.filter(({ id, risk }) => id % 3 === Number(shard) && risk > threshold);
writeFileSync(join(scoresFolder, 'at-risk.json'), JSON.stringify(atRisk.map(({ id }) => id)));
