import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { expect, it, onTestFinished } from 'vitest';
import { app } from '../support/app.ts';
import { BUNDLE, copyBundle } from '../support/bundle.ts';

const { inputs, outputs } = JSON.parse(readFileSync('dist/app.meta.json', 'utf8'));
const bytesOf = (files) => files.reduce((sum, file) => sum + statSync(file).size, 0);

/** The file and all that it imports before it runs. */
function loadedWith(file, found = new Set()) {
  if (found.has(file)) return found;
  found.add(file);
  for (const { path, kind, external } of outputs[file].imports) {
    if (kind === 'import-statement' && !external) loadedWith(path, found);
  }
  return found;
}

it('holds nothing of the command line or the local workspace', () => {
  const own = Object.keys(inputs).filter((file) => file.startsWith('dist/'));
  expect(own).toEqual(expect.arrayContaining(['dist/src/engine/tasks/submit.js', 'dist/src/api/dashboard-page.js']));
  expect(own.filter((file) => /^dist\/src\/(cli|local|library)\//.test(file))).toEqual([]);
  expect(own.filter((file) => inputs[file].imports.some(({ path }) => path.endsWith('child_process')))).toEqual([]);
});

// Time on a busy machine proves nothing, so this bounds what decides it. `node bench/start.mjs` gives the time.
it('is small, and loads none of the SDKs to start', () => {
  const atStart = [...loadedWith(`${BUNDLE}/index.js`)];
  const modules = atStart.flatMap((file) => Object.keys(outputs[file].inputs));
  expect(modules.filter((file) => /@azure\/(arm-|identity|storage-)/.test(file))).toEqual([]);
  expect(bytesOf(atStart)).toBeLessThan(3e6);
  expect(bytesOf(readdirSync(BUNDLE, { recursive: true }).map((file) => join(BUNDLE, file)))).toBeLessThan(7e6);
});

it('registers every function, and loads every part of itself, with no node_modules', () => {
  const { entry, remove } = copyBundle();
  onTestFinished(remove);
  const parts = Object.keys(outputs).map((file) => new URL(file.slice(BUNDLE.length + 1), entry).href);
  const program = `
    import { loadApp } from './dist/src/hosting/functions-host/app.js';
    const app = await loadApp(() => import(${JSON.stringify(entry)}));
    for (const part of ${JSON.stringify(parts)}) await import(part);
    console.log(JSON.stringify(app.functions().map(({ name }) => name)));`;
  const names = JSON.parse(execFileSync(process.execPath, ['--input-type=module'], { input: program }));
  expect(names).toEqual(app.functions().map(({ name }) => name));
});

it('holds the thread that reads long requests', async () => {
  const { entry, remove } = copyBundle();
  const workerData = { name: 'cancel', args: ['items: [3]'] };
  const thread = new Worker(createRequire(entry).resolve('#reader-thread'), { workerData, execArgv: [] });
  expect(await once(thread, 'message').finally(remove)).toEqual([{ value: { items: [3] } }]);
});

it('holds the thread that compiles long regexes', async () => {
  const { entry, remove } = copyBundle();
  const thread = new Worker(createRequire(entry).resolve('#regex-thread'), { workerData: 'loss=(.+)', execArgv: [] });
  expect(await once(thread, 'message').finally(remove)).toMatchObject([{ prefix: 'loss=', group: 1 }]);
});
