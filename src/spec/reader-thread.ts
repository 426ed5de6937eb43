// The thread that `readSent` starts for one long input.
import { parentPort, workerData } from 'node:worker_threads';
import { Problem } from '../core/base/problem.ts';
import { READERS } from './readers.ts';

try {
  const { name, args } = workerData;
  parentPort?.postMessage({ value: Reflect.get(READERS, name)(...args) });
} catch (error) {
  if (!(error instanceof Problem)) throw error;
  parentPort?.postMessage({ problem: { ...error, message: error.message } });
}
