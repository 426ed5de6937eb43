import ignore from 'ignore';
import { RE2JS } from 're2js';
import { MAX_ITEMS } from '../../core/batch/batch.ts';
import type { Files } from '../../core/space/space.ts';
import { invalid, quote } from '../document/places.ts';

export function isRegex(text: string): boolean {
  try {
    return Boolean(RE2JS.compile(text));
  } catch {
    return false;
  }
}

/** The paths that a parameter takes, in order. Hidden files, such as `.DS_Store`, are never among them. */
export async function chooseFiles(
  { files, pattern, regex }: Files,
  paths: AsyncIterable<string>,
  place: string | undefined,
): Promise<string[]> {
  const patterns = pattern && ignore({ ignorecase: false, allowRelativePaths: true }).add(pattern);
  const start = regex === undefined ? undefined : RE2JS.compile(regex);
  const chosen: string[] = [];
  let passedOver: string | undefined;
  for await (const path of paths) {
    if (/(^|\/)\./.test(path)) continue;
    if (patterns?.ignores(path) === false || start?.matcher(path).lookingAt() === false) passedOver ??= path;
    else if (chosen.push(path) > MAX_ITEMS) break;
  }
  if (chosen.length > 0) return chosen.sort();
  const message = `No file under ${quote(files, 300)} ${passedOver ? 'matches' : 'was found'}.`;
  const remedy = passedOver ? `Write the filter for paths such as ${quote(passedOver)}.` : 'Check the path.';
  throw invalid({ code: 'no_files', place, message, remedy });
}
