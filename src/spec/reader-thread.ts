// The thread that `readSent` starts for one long input.
import { parentPort, workerData } from 'node:worker_threads';
import { Problem } from '../core/base/problem.ts';
import { READERS } from './readers.ts';

function answer(): object {
  try {
    return { value: Reflect.get(READERS, workerData.name)(...workerData.args) };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { problem: { ...error, message: error.message } };
  }
}

parentPort?.postMessage(answer());
