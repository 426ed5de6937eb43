// npm run bench                 every measurement but the longest
// npm run bench -- NAME ...     those whose names begin so; --only leaves out the baselines
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

const MEASUREMENTS = {
  'submit-one': ['budget', 'submit', { batches: 1, stranger: 0 }],
  'submit-ten': ['budget', 'submit', { batches: 10, stranger: 0 }],
  'submit-shared': ['budget', 'submit', { batches: 10, stranger: 0.5 }],
  'watch-even': ['budget', 'watch', { durations: '10 to 60 min' }],
  'watch-heavy': ['budget', 'watch', { durations: 'heavy-tailed' }],
  'busy-long': ['budget', 'keepBusy', { durations: '10 to 60 min' }],
  'busy-short': ['budget', 'keepBusy', { durations: '1 to 6 min' }],
  workspaces: ['workspaces', 'workspaces', {}],
  'growth-10k': ['growth', 'growth', { count: 10_000 }],
  'growth-100k': ['growth', 'growth', { count: 100_000 }],
  'stages-first-alone': ['growth', 'growth', { count: 100_000, shape: 'withOutput' }],
  'stages-second-alone': ['growth', 'growth', { count: 100_000, shape: 'withAddress' }],
  'stages-100k': ['growth', 'growth', { count: 100_000, shape: 'staged' }],
  commands: ['commands', 'commands', {}],
  inputs: ['inputs', 'inputs', {}],
  'rows-10k': ['tables', 'toTheEnd', { count: 10_000 }],
  'rows-100k': ['tables', 'toTheEnd', { count: 100_000 }],
  'rows-results': ['tables', 'commandLine', {}],
  'rows-two-largest': ['tables', 'fromDatastore', { tables: 2, count: 199_000, width: 1000 }],
  'rows-most': ['tables', 'fromDatastore', { tables: 1, count: 1_000_000, width: 100 }],
  'rows-refused-datastore': ['tables', 'fromDatastore', { tables: 1, count: 20_000_000, width: 8 }],
  'rows-refused-file': ['tables', 'refusedFile', {}],
  burst: ['burst', 'burst', { count: 100_000 }],
  'packs-short': ['packs', 'short', { count: 100_000 }],
  'packs-preempted': ['packs', 'preempted', { seeds: [1, 2, 3, 4, 5], pack: 'auto' }],
  'packs-none-preempted': ['packs', 'preempted', { seeds: [1] }],
  'packs-gpus': ['packs', 'gpus', {}],
  'packs-commands': ['packs', 'commands', {}],
  'packed-million': ['packs', 'short', { count: 1_000_000 }],
  million: ['growth', 'growth', { count: 1_000_000 }],
};

const flag = { type: 'boolean' };
const { values, positionals } = parseArgs({ allowPositionals: true, options: { only: flag, child: flag } });

if (values.child) {
  const [file, name, options] = MEASUREMENTS[positionals[0]];
  const rows = await (await import(`./${file}.mjs`))[name]({ ...options, only: values.only });
  const columns = Object.keys(rows[0]);
  const lines = [columns, columns.map(() => '---'), ...rows.map((row) => columns.map((column) => row[column]))];
  console.log(`\n${positionals[0]}\n${lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}`);
  process.exit();
}

const isWanted = (name) =>
  positionals.length > 0 ? positionals.some((word) => name.startsWith(word)) : !name.endsWith('million');
for (const name of Object.keys(MEASUREMENTS).filter(isWanted)) {
  const args = [fileURLToPath(import.meta.url), '--child', name, ...(values.only ? ['--only'] : [])];
  execFileSync(process.execPath, args, { stdio: 'inherit' });
}
