// Reads the scores that the manifest names. Other folders there may be those of failed attempts, or of earlier batches.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const [manifest, scoresFolder, accuracy, reportFolder] = process.argv.slice(2);
const shards = readFileSync(manifest, 'utf8').split('\n').filter(Boolean).map(JSON.parse);
const atRisk = shards.flatMap(({ outputs }) =>
  JSON.parse(readFileSync(join(scoresFolder, basename(outputs.scores), 'at-risk.json'), 'utf8')),
);
const report = `${atRisk.length} customers in ${shards.length} shards are at risk. Accuracy: ${Number(accuracy).toFixed(2)}\n`;
writeFileSync(join(reportFolder, 'report.txt'), report);
process.stdout.write(report);
