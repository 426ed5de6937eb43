// npm run simulate                    10,000 seeds, and 1,000 more with several workspaces
// npm run simulate -- --seeds 500     fewer; add --from N to begin elsewhere, and --step N to take every Nth
// npm run simulate -- --seed 42       replay one, and tell its story
// npm run simulate -- --breaks        show that each deliberate defect is caught; add --only WORDS for some
// npm run simulate -- --record DIR    also write each seed's requests and results, to compare with another tree's
import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { Worker } from 'node:worker_threads';
import { BREAKS } from './breaks.mjs';
import { bundle } from './bundle.mjs';
import { SPREAD_FROM, seedsFrom } from './seeds.mjs';

/** A seed takes under a second, so one that takes this long has met an endless loop. */
const ENDLESS_MS = 120_000;

const text = { type: 'string' };
const { values } = parseArgs({
  options: {
    seeds: text,
    from: text,
    seed: text,
    step: text,
    workers: text,
    record: text,
    breaks: { type: 'boolean' },
    only: text,
  },
});
const first = Number(values.seed ?? values.from ?? 1);
const count = values.seed ? 1 : Number(values.seeds ?? 10_000);
const step = Number(values.step ?? 1);
const isChosen = values.seed ?? values.from ?? values.seeds;
const range = [...seedsFrom(first, count, step), ...seedsFrom(SPREAD_FROM, isChosen ? 0 : 1000, step)];
if (values.record) await mkdir(values.record, { recursive: true });

/** Gives each result to `take`, until the seeds run out or it returns true. */
async function runSeeds(file, seeds, take) {
  let next = 0;
  let isDone = false;
  const work = async () => {
    const worker = new Worker(file, {
      execArgv: ['--require', resolve('test/support/loopback-only.cjs')],
      resourceLimits: { maxYoungGenerationSizeMb: 96 },
    });
    while (!isDone && next < seeds.length) {
      const seed = seeds[next++];
      worker.postMessage({ seed, explain: Boolean(values.seed), record: values.record });
      const [result] = await once(worker, 'message', { signal: AbortSignal.timeout(ENDLESS_MS) }).catch((error) => {
        throw new Error(`Seed ${seed} crashed, or does not end`, { cause: error });
      });
      isDone = take(result) || isDone;
    }
    await worker.terminate();
  };
  await Promise.all(
    Array.from({ length: Math.min(seeds.length, Number(values.workers ?? availableParallelism())) }, work),
  );
}

const describe = ({ seed, violation }) =>
  `seed ${seed}, invariant ${violation.invariant}, ${violation.at}: ${violation.message}`;

if (values.breaks) {
  for (const defect of BREAKS.filter(({ what }) => what.includes(values.only ?? ''))) {
    const file = await bundle('worker.ts', defect);
    let caught;
    const take = (result) => {
      if (result.violation?.invariant === defect.invariant) caught ??= result;
      return Boolean(caught);
    };
    await runSeeds(file, [defect.seed ?? first], take);
    // A change to the app or the simulation can send a seed another way.
    if (!caught) await runSeeds(file, defect.seed >= SPREAD_FROM ? seedsFrom(SPREAD_FROM, count, step) : range, take);
    console.log(`${defect.what}: ${caught ? `caught by ${describe(caught)}` : 'NOT CAUGHT'}`);
    if (!caught) process.exitCode = 1;
  }
} else {
  const totals = { runs: 0, violations: 0 };
  await runSeeds(await bundle('worker.ts'), range, (result) => {
    for (const [name, figure] of Object.entries(result.figures)) totals[name] = (totals[name] ?? 0) + figure;
    if (++totals.runs % 500 === 0) console.error(`${totals.runs} runs`);
    if (result.story) console.log(result.story);
    if (!result.violation) return false;
    totals.violations++;
    console.log(`${describe(result)}\n  replay: npm run simulate -- --seed ${result.seed}`);
  });
  console.log(totals);
  if (totals.violations > 0) process.exitCode = 1;
}
