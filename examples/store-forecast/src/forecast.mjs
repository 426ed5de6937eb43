// Next week's sales are taken to be the mean of the weeks so far.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const [sales, forecastFolder] = process.argv.slice(2);
const [, ...weeks] = readFileSync(sales, 'utf8').trim().split('\n');
const total = weeks.reduce((sum, week) => sum + Number(week.split(',')[1]), 0);
writeFileSync(join(forecastFolder, 'units.txt'), String(Math.round(total / weeks.length)));
