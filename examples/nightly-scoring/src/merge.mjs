// Joins the scores that the manifest names. It lists no folder, so it never meets a failed attempt's files.
import { appendFileSync, createReadStream, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const [manifest, store, output] = process.argv.slice(2);
const report = join(output, 'report.csv');

writeFileSync(report, 'file,score\n');
for await (const line of createInterface({ input: createReadStream(manifest) })) {
  const { params, outputs } = JSON.parse(line);
  const folder = join(store, outputs.scores.replace(/^.*?\/paths\//, ''));
  appendFileSync(report, readFileSync(join(folder, 'scores.csv')));
  console.log(`Merged rows ${params.rows}.`);
}
