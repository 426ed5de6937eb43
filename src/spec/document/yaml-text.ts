// Runs the YAML parser, within bounds that it does not set itself.
import * as yaml from 'yaml';
import { tooLarge } from './places.ts';

export const MAX_DEPTH = 64;

/** How many maps and lists may be open at once before the parser is stopped. */
export const MAX_OPEN = 4 * MAX_DEPTH;

/** Only the first mistake is reported, and each of the others would cost a stack trace. */
const MAX_STRAY_TOKENS = 1000;

/** How many characters may be parsed again to mend a document's indents. */
const MAX_REPARSED = 500_000;

interface Parsed {
  source: string;
  documents: yaml.Document.Parsed[];
  error: yaml.YAMLError | undefined;
}

/**
 * YAML wants every line of a quoted text or a bracketed list indented past its key. PyYAML, and so `az ml`, does not.
 * This indents such lines, which changes no value. If the text still does not parse, it is given as it was written.
 */
export function parseYaml(written: string, file: string | undefined): Parsed {
  const asWritten = parse(written, file);
  let current = asWritten;
  for (let spent = 0; current.error; spent += current.source.length) {
    const { source, error } = current;
    if (spent > MAX_REPARSED || !/^Missing closing|sufficiently indented/.test(error.message)) return asWritten;
    const next = error.pos[0] + source.slice(error.pos[0]).search(/\S|$/);
    if (next === source.length) return asWritten;
    current = parse(source.slice(0, next) + ' '.repeat(MAX_DEPTH) + source.slice(next), file);
  }
  return current;
}

function parse(source: string, file: string | undefined): Parsed {
  const composer = new yaml.Composer({ schema: 'failsafe', uniqueKeys: false });
  const documents = [...composer.compose(tokensOf(source, file))];
  return { source, documents, error: documents.flatMap(({ errors }) => errors)[0] };
}

function* tokensOf(source: string, file: string | undefined): Generator<yaml.CST.Token> {
  const parser = new yaml.Parser();
  let [strays, hasDocument] = [0, false];
  for (const lexeme of new yaml.Lexer().lex(source)) {
    for (const token of parser.next(lexeme)) {
      hasDocument ||= token.type === 'document';
      if (token.type !== 'error' || ++strays <= MAX_STRAY_TOKENS) yield token;
      else if (hasDocument) return;
    }
    if (parser.stack.length > MAX_OPEN) throw tooLarge(placesIn(source, file)(parser.offset));
  }
  yield* parser.end();
}

export function placesIn(source: string, file: string | undefined): (offset: number) => string {
  const lines = new yaml.LineCounter();
  lines.addNewLine(0);
  for (let at = source.indexOf('\n'); at >= 0; at = source.indexOf('\n', at + 1)) lines.addNewLine(at + 1);
  return (offset) => {
    const { line, col } = lines.linePos(offset);
    return file === undefined ? `line ${line}, column ${col}` : `${file}:${line}:${col}`;
  };
}
