// Refuses a text that has too many values or brackets, in much less time than parsing it would take.
import * as yaml from 'yaml';
import { tooLarge } from './places.ts';
import { MAX_OPEN, placesIn } from './yaml-text.ts';

/** More than a batch can have items, and a kilobyte each to the YAML parser. Only a search can make use of more. */
const MAX_BRACKETED_VALUES = 1_800_000;

const MANY_BRACKETS = new RegExp(`(?<![[{])[[{]{${MAX_OPEN + 1}}`);

/** So many values fit in a document only if most are very short, so most of them stand in such runs. */
const RUN_OF_VALUES = /,(?:[\w. +-]*,){4,1000}/g;

/** YAML allows this character nowhere. With a number after it, it stands for that many values. */
const RUN = '\uFFFF';

/**
 * Only the lexer can tell the commas and brackets of a list from those of a command, so it is given the text with each
 * run of values cut down to one. After `mostLexemes` the look ends, and leaves the text to a later, longer one.
 */
export function refuseAtFirstLook(source: string, file?: string, mostLexemes = Number.POSITIVE_INFINITY): void {
  const deepAt = source.search(MANY_BRACKETS);
  const mostValues = source.includes('search') ? Infinity : MAX_BRACKETED_VALUES;
  if (deepAt < 0 && commasIn(source) < mostValues) return;
  const shortened = source.replace(RUN_OF_VALUES, (run) => `,${RUN}${commasIn(run) - 2},`);
  let [values, depth, lexemes] = [0, 0, 0];
  for (const lexeme of new yaml.Lexer().lex(shortened)) {
    if (lexeme === '[' || lexeme === '{') depth++;
    else if (lexeme === ']' || lexeme === '}') depth--;
    else if (lexeme === yaml.CST.FLOW_END) depth = 0;
    else if (lexeme === ',') values++;
    else if (lexeme.startsWith(RUN)) values += Number(lexeme.slice(1)) || 0;
    if (depth > MAX_OPEN) throw tooLarge(deepAt < 0 ? file : placesIn(source, file)(deepAt));
    if (values >= mostValues) throw tooLarge(file);
    if (++lexemes > mostLexemes) return;
  }
}

function commasIn(text: string): number {
  let count = 0;
  for (let at = 0; at < text.length; at++) if (text[at] === ',') count++;
  return count;
}
