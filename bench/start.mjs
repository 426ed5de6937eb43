// How long the deployed bundle takes to load and register its functions in a new process. Build first.
import { execFileSync } from 'node:child_process';

const RUNS = 9;
const program = `
  import { loadApp } from './dist/src/hosting/functions-host/app.js';
  await loadApp(() => import('./dist/app/index.js'));
  const { user, system } = process.cpuUsage();
  console.log(JSON.stringify({ wall: performance.now(), processor: (user + system) / 1000 }));`;

const start = () => JSON.parse(execFileSync(process.execPath, ['--input-type=module'], { input: program }));
const runs = Array.from({ length: RUNS }, start);
const median = (key) => Math.round(runs.map((run) => run[key]).sort((a, b) => a - b)[(RUNS - 1) / 2]);
console.log(
  `Node ${process.version}, median of ${RUNS}: ${median('wall')} ms, ${median('processor')} ms of processor time`,
);
