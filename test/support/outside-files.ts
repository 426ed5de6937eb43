import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, it } from 'vitest';

/** A path in the folder of outside files (Microsoft's examples and schemas) that sits beside the project. */
export const outside = (path) => fileURLToPath(new URL(`../../../shared/${path}`, import.meta.url));

/**
 * A suite that reads outside files in place. Without them it says that it is skipped. In CI it fails, unless the runner
 * is known to lack them.
 */
export function describeOutside(name, suite) {
  if (existsSync(outside('corpus'))) return describe(name, suite);
  return it(name, (context) => {
    if (process.env.CI && !process.env.NO_OUTSIDE_FILES) throw new Error(`${outside('corpus')} is missing`);
    console.warn(`Skipped, because the outside files are missing: ${name}`);
    context.skip();
  });
}
