// npm run simulate                    10,000 seeds
// npm run simulate -- --seeds 500     fewer; add --from N to begin elsewhere
// npm run simulate -- --seed 42       replay one, and tell its story
// npm run simulate -- --breaks        show that each deliberate defect is caught; add --only WORDS for some
// npm run simulate -- --record DIR    also write each seed's requests and results, to compare with another tree's
import { once } from 'node:events';
import { mkdir, readFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { Worker } from 'node:worker_threads';
import { build } from 'esbuild';
import { BREAKS } from './breaks.mjs';

const text = { type: 'string' };
const { values } = parseArgs({
  options: {
    seeds: text,
    from: text,
    seed: text,
    workers: text,
    record: text,
    breaks: { type: 'boolean' },
    only: text,
  },
});
const first = Number(values.seed ?? values.from ?? 1);
const count = values.seed ? 1 : Number(values.seeds ?? 10_000);
if (values.record) await mkdir(values.record, { recursive: true });

/** Bundles the sources as they are, or with one defect put in on the way. */
async function bundle(defect) {
  const outfile = resolve(`dist/simulation/${process.pid}.mjs`);
  const setup = (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      if (!defect || path !== resolve(defect.file)) return undefined;
      const source = await readFile(path, 'utf8');
      if (!source.includes(defect.from)) throw new Error(`${defect.file} no longer holds: ${defect.from}`);
      return { contents: source.replace(defect.from, defect.to), loader: 'ts' };
    });
  const options = {
    bundle: true,
    packages: 'external',
    external: ['#dashboard'],
    format: 'esm',
    platform: 'node',
    outfile,
  };
  await build({ ...options, entryPoints: ['test/simulation/worker.ts'], plugins: [{ name: 'defect', setup }] });
  return outfile;
}

/** Gives each result to `take`, until the seeds run out or it returns true. */
async function runSeeds(file, take) {
  let next = first;
  let isDone = false;
  const work = async () => {
    const worker = new Worker(file, {
      execArgv: ['--require', resolve('test/support/loopback-only.cjs')],
      resourceLimits: { maxYoungGenerationSizeMb: 96 },
    });
    while (!isDone && next < first + count) {
      const seed = next++;
      worker.postMessage({ seed, explain: Boolean(values.seed), record: values.record });
      const [result] = await once(worker, 'message').catch((error) => {
        throw new Error(`Seed ${seed} crashed`, { cause: error });
      });
      isDone = take(result) || isDone;
    }
    await worker.terminate();
  };
  await Promise.all(Array.from({ length: Math.min(count, Number(values.workers ?? availableParallelism())) }, work));
}

const describe = ({ seed, violation }) =>
  `seed ${seed}, invariant ${violation.invariant}, ${violation.at}: ${violation.message}`;

if (values.breaks) {
  for (const defect of BREAKS.filter(({ what }) => what.includes(values.only ?? ''))) {
    let caught;
    await runSeeds(await bundle(defect), (result) => {
      if (result.violation?.invariant === defect.invariant && !(caught?.seed < result.seed)) caught = result;
      return Boolean(caught);
    });
    console.log(`${defect.what}: ${caught ? `caught by ${describe(caught)}` : 'NOT CAUGHT'}`);
    if (!caught) process.exitCode = 1;
  }
} else {
  const totals = { runs: 0, violations: 0 };
  await runSeeds(await bundle(), (result) => {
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
