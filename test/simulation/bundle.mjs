import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { build } from 'esbuild';

/** These make a run cheap. A handful of items spans pages, eight fill a shelf, and a young batch soon polls at leisure. */
const SCALING = [
  { file: 'src/core/state/page.ts', from: 'PAGE_SIZE = 250', to: 'PAGE_SIZE = 4' },
  { file: 'src/core/state/shelves.ts', from: 'SHELF_PAGES = 32', to: 'SHELF_PAGES = 2' },
  { file: 'src/core/loop/polling.ts', from: '(now - opening.at) / 200', to: '(now - opening.at) / 10' },
];

/** Bundles a module of the simulation with small pages, and perhaps with one defect. Gives the bundle's path. */
export async function bundle(entry, defect) {
  const outfile = resolve(`dist/simulation/${process.pid}.mjs`);
  const edits = SCALING.concat(defect ?? []);
  const setup = (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      let contents = await readFile(path, 'utf8');
      for (const { file, from, to } of edits.filter(({ file }) => resolve(file) === path)) {
        if (!contents.includes(from)) throw new Error(`${file} no longer holds: ${from}`);
        contents = contents.replace(from, to);
      }
      return { contents, loader: 'ts' };
    });
  await build({
    entryPoints: [`test/simulation/${entry}`],
    bundle: true,
    packages: 'external',
    external: ['#dashboard'],
    format: 'esm',
    platform: 'node',
    outfile,
    plugins: [{ name: 'edits', setup }],
  });
  return outfile;
}
