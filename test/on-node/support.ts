import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** Nothing about it looks like a credential, so only knowing it can keep it out of a record. */
export const PLANTED = 'quiet-walrus-7391';

export const filesWith = (text, folder) =>
  readdirSync(folder, { recursive: true }).filter(
    (name) =>
      statSync(join(folder, name), { throwIfNoEntry: false })?.isFile() &&
      readFileSync(join(folder, name)).includes(text),
  );
