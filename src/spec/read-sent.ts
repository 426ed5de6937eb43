// Megabytes of YAML take many seconds and much memory to read and check. So a long input gets a thread of its own,
// where it keeps no other request waiting, and where running out of memory ends only that thread.
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { Problem } from '../core/base/problem.ts';
import { repeatsIn } from '../core/results/regex-program.ts';
import { refuseAtFirstLook } from './document/first-look.ts';
import { tooLarge } from './document/places.ts';
import { READERS } from './readers.ts';

/** Up to this many characters, reading takes less time than starting a thread. */
export const MAX_READ_IN_PLACE = 64_000;
const THREAD_HEAP_MB = 2048;
/** The first look lexes this much at most, which takes some hundredths of a second. */
const MAX_LEXED_IN_PLACE = 100_000;
const oneAtATime = pLimit(1);

type Readers = typeof READERS;

export async function readSent<Name extends keyof Readers>(
  name: Name,
  ...args: Parameters<Readers[Name]>
): Promise<ReturnType<Readers[Name]>> {
  if (weightOf(JSON.stringify(args)) <= MAX_READ_IN_PLACE) return Reflect.apply(READERS[name], undefined, args);
  // What is plainly past a limit waits neither for a thread to start nor for its turn.
  if (typeof args[0] === 'string') refuseAtFirstLook(args[0], undefined, MAX_LEXED_IN_PLACE);
  const { value, problem } = await oneAtATime(() =>
    answerOf<{ value: ReturnType<Readers[Name]>; problem?: Problem }>(
      new Worker(createRequire(import.meta.url).resolve('#reader-thread'), {
        workerData: { name, args },
        resourceLimits: { maxOldGenerationSizeMb: THREAD_HEAP_MB },
        execArgv: [],
      }),
    ),
  );
  if (problem) throw new Problem(problem.kind, problem);
  return value;
}

/**
 * How many plain characters would take as long to read. Each bracketed value of a `set` is parsed as a document of its
 * own, and RE2 writes out each repeat such as `a{1000}`.
 */
function weightOf(text: string): number {
  if (text.length > MAX_READ_IN_PLACE) return text.length;
  const documents = text.match(/":"[[{]/g)?.length ?? 0;
  return 200 * documents + text.length * repeatsIn(text);
}

/** A thread's one message. However the thread ends this settles, since every later long input waits for it. */
export const answerOf = <Answer>(thread: Worker): Promise<Answer> =>
  new Promise((resolve, reject) => {
    thread.once('message', resolve);
    thread.once('error', (error: NodeJS.ErrnoException) =>
      reject(error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? tooLarge(undefined) : error),
    );
    thread.once('exit', (code) => reject(new Error(`The reader's thread ended with code ${code}, and gave no answer`)));
  });
