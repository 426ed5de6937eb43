// The thread that `compileAside` starts.
import { parentPort, workerData } from 'node:worker_threads';
import { compileRegex } from '../core/results/regex-program.ts';

parentPort?.postMessage(compileRegex(workerData));
