// Megabytes of YAML take many seconds and much memory to read and check. So a long input gets a thread of its own,
// where it keeps no other request waiting, and where running out of memory ends only that thread.
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { Problem } from '../core/base/problem.ts';
import { tooLarge } from './document/places.ts';
import { READERS } from './readers.ts';

/** Up to this many characters, reading takes less time than starting a thread. */
export const MAX_READ_IN_PLACE = 64_000;
const THREAD_HEAP_MB = 2048;
const oneAtATime = pLimit(1);

type Readers = typeof READERS;

export async function readSent<Name extends keyof Readers>(
  name: Name,
  ...args: Parameters<Readers[Name]>
): Promise<ReturnType<Readers[Name]>> {
  if (JSON.stringify(args).length <= MAX_READ_IN_PLACE) return Reflect.apply(READERS[name], undefined, args);
  const [{ value, problem }] = await oneAtATime(() => {
    const thread = new Worker(createRequire(import.meta.url).resolve('#reader-thread'), {
      workerData: { name, args },
      resourceLimits: { maxOldGenerationSizeMb: THREAD_HEAP_MB },
      execArgv: [],
    });
    return once(thread, 'message').catch((error) => {
      throw error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? tooLarge(undefined) : error;
    });
  });
  if (problem) throw new Problem(problem.kind, problem);
  return value;
}
