// The manifest names every store's forecast, whether its job ran today or was reused.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const [manifest, forecastsFolder, mergedFolder] = process.argv.slice(2);
const stores = readFileSync(manifest, 'utf8').split('\n').filter(Boolean).map(JSON.parse);
const lines = stores.map(({ params, outputs }) => {
  const units = readFileSync(join(forecastsFolder, basename(outputs.forecast), 'units.txt'), 'utf8');
  return `${basename(params.store, '.csv')},${units}\n`;
});
writeFileSync(join(mergedFolder, 'forecast.csv'), `store,units\n${lines.join('')}`);
