// The command line on the real clock. Run it on an idle machine.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { tallyPage } from '../../dist/src/core/loop/tally-page.js';
import { countPages } from '../../dist/src/core/state/page.js';
import { findHead } from '../../dist/src/engine/heads/lookup.js';
import { changePage } from '../../dist/src/engine/pages/pages.js';
import { fillShelves } from '../../dist/src/engine/pages/shelves.js';
import { Ledger } from '../../dist/src/ledger/ledger.js';
import { FileStore } from '../../dist/src/ledger/stores/file-store.js';

const MAIN = fileURLToPath(new URL('../../dist/bin/main.js', import.meta.url));
const SLOTS = 4;
const OWNER = 'bench';

/** The median, in milliseconds. A command that ends otherwise than expected measures nothing, so it throws. */
export function time(folder, command, { runs = 1, status = 0 } = {}) {
  // Reading extra certificates would triple the time of `node -e 0`, and so flatter every ratio to it.
  const { NODE_EXTRA_CA_CERTS, ...inherited } = process.env;
  const env = { ...inherited, AMLHERD_HOME: join(folder, 'home'), AMLHERD_OWNER: OWNER, AMLHERD_SLOTS: `${SLOTS}` };
  const [program, ...args] = command.replace(/^amlherd/, `node ${MAIN}`).split(' ');
  const samples = Array.from({ length: runs }, () => {
    const began = performance.now();
    const result = spawnSync(program, args, { cwd: folder, env, stdio: 'ignore' });
    if (result.status !== status) throw new Error(`${command}: ${result.error ?? `exit status ${result.status}`}`);
    return performance.now() - began;
  });
  return samples.sort((a, b) => a - b)[Math.floor(runs / 2)];
}

/** Stores the latest batch's pages as they would be once every item had succeeded, which would take hours to run. */
async function fill(folder) {
  const ledger = new Ledger(new FileStore(join(folder, 'home', 'ledger')));
  const head = await findHead(ledger, '@latest', OWNER);
  const { id, revision, createdAt: at } = head;
  const succeed = (item) => {
    const attempt = {
      job: `${id}-${item.number}-1`,
      revision,
      target: '',
      recordedAt: at,
      startedAt: at,
      status: 'Completed',
    };
    Object.assign(item, { state: 'succeeded', attempts: [{ ...attempt, end: { at } }] });
  };
  for (let number = 0; number < countPages(head.total); number++) {
    head.tallies[number] = tallyPage(
      await changePage(ledger, head, number, ({ items }) => items.forEach(succeed)),
      1,
      at,
    );
  }
  await fillShelves(ledger, head);
  await ledger.heads.update(id, () => head);
}

export async function commands() {
  const folder = mkdtempSync(join(tmpdir(), 'amlherd-bench-'));
  for (const count of [1000, 1_000_000]) {
    const job = { command: 'true ${{inputs.n}}', environment: 'azureml:env:1' };
    writeFileSync(
      join(folder, `n${count}.json`),
      JSON.stringify({ job, matrix: { n: { from: 1, to: count, step: 1 } } }),
    );
  }
  writeFileSync(join(folder, 'numbers'), [...Array(1000).keys()].join('\n'));

  const row = (work, ms, baseline, baselineMs) => ({
    work,
    time: `${Math.round(ms)} ms`,
    baseline: baseline ? `${baseline}: ${Math.round(baselineMs)} ms` : '',
    ratio: baseline ? (ms / baselineMs).toFixed(2) : '',
  });
  const parallel = time(folder, `parallel --will-cite -j${SLOTS} true :::: numbers`, { runs: 3 });
  const rows = [
    row(
      '1,000 trivial commands',
      time(folder, 'amlherd run n1000.json --local', { runs: 3 }),
      'GNU parallel',
      parallel,
    ),
    row(
      'status of that batch',
      time(folder, 'amlherd status @latest', { runs: 21 }),
      'node -e 0',
      time(folder, 'node -e 0', { runs: 21 }),
    ),
    row('plan 10 of a million', time(folder, 'amlherd plan n1000000.json --limit 10', { runs: 3 })),
    row('accept a million', time(folder, 'amlherd run n1000000.json --local --timeout 1ms', { status: 4 })),
  ];
  await fill(folder);
  rows.push(
    row('status of a million', time(folder, 'amlherd status @latest', { runs: 5 })),
    row(
      'results of a million, in a 128 MB heap',
      time(folder, `node --max-old-space-size=128 ${MAIN} results @latest --json`),
    ),
  );
  rmSync(folder, { recursive: true });
  return rows;
}
