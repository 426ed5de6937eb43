// Buys when the price is below its recent mean by a margin, and sells when it is as far above.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

const [file, window, margin, tradesFolder] = process.argv.slice(2);
const [, ...days] = readFileSync(file, 'utf8').trim().split('\n');
const prices = days.map((day) => Number(day.split(',')[1]));

const trades = [];
let paid;
for (let day = Number(window); day < prices.length; day++) {
  const mean = prices.slice(day - window, day).reduce((sum, price) => sum + price) / window;
  const price = prices[day];
  if (paid === undefined && price < mean * (1 - Number(margin))) paid = price;
  else if (paid !== undefined && price > mean * (1 + Number(margin))) {
    trades.push(price - paid);
    paid = undefined;
  }
}

// A real backtest takes a while, and an outage needs jobs to strand.
await setTimeout(1000);
writeFileSync(join(tradesFolder, 'trades.txt'), trades.map((gain) => `${gain.toFixed(2)}\n`).join(''));
console.log(`profit=${trades.reduce((sum, gain) => sum + gain, 0).toFixed(2)}`);
