import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { isCompiled, programOf, repeatsIn } from '../core/results/regex-program.ts';

/** Up to this many instructions, compiling takes less time than starting a thread. */
const MAX_COMPILED_IN_PLACE = 64_000;
const oneAtATime = pLimit(1);

/** Has a thread compile a regex that would hold up this one, so that a search then finds its program ready. */
export async function compileAside(regex: string): Promise<void> {
  if (isCompiled(regex) || regex.length * repeatsIn(regex) <= MAX_COMPILED_IN_PLACE) return;
  await oneAtATime(async () => {
    if (isCompiled(regex)) return;
    const entry = createRequire(import.meta.url).resolve('#regex-thread');
    const [program] = await once(new Worker(entry, { workerData: regex, execArgv: [] }), 'message');
    programOf(regex, program);
  });
}
