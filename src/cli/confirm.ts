import { createInterface } from 'node:readline';
import { Problem } from '../core/base/problem.ts';

/** Asks whoever is at the terminal. `deed` is what is to be done, as in "delete 3 jobs". */
export async function confirm(deed: string, caution: string): Promise<boolean> {
  if (!process.stdin.isTTY) {
    const message = `This would ${deed}, and there is no terminal to ask in.`;
    throw new Problem('invalid', { code: 'not_confirmed', message, remedy: 'Add --yes.' });
  }
  process.stderr.write(`${deed.charAt(0).toUpperCase()}${deed.slice(1)}? ${caution} [y/N] `);
  // Without a terminal of its own, it leaves Ctrl-C as it is.
  const answers = createInterface({ input: process.stdin, terminal: false });
  for await (const answer of answers) return /^y(es)?$/i.test(answer.trim());
  return false;
}
