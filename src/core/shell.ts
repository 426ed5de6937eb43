/** Whether a value can go into a command as it stands: a shell takes it as one word, and Azure as an input. */
export const isPlainWord = (value: string): boolean => /^[\p{L}\p{N}_@%+=:,./-]+$/u.test(value) && /\w/.test(value);

/** How the shell reads the text around a placeholder. Nothing expands in a `literal` here-document. */
export type Quoting = 'bare' | 'double' | 'single' | 'literal';

/** Shell text that expands, where it stands, to a variable's exact value and is never split or run. */
export function expansion(variable: string, quoting: Quoting): string {
  const value = `\${${variable}}`;
  if (quoting === 'double') return value;
  return quoting === 'single' ? `'"${value}"'` : `"${value}"`;
}

const PLACEHOLDER = /\$\{\{\s*(\w+)\.([^{}]{0,300}?)\s*\}\}/y;
const HERE_DOCUMENT = /<<-?[ \t]*(['"\\]?)([A-Za-z_][\w-]*)['"]?/y;

type Replacer = (scope: string, name: string, quoting: Quoting) => string | undefined;

/** Replaces each `${{scope.name}}` in a command for which `replace` has an answer. */
export function replaceInCommand(command: string, replace: Replacer): string {
  if (!command.includes('${{')) return command;
  const reader = new ShellReader(command);
  let result = '';
  for (let at = 0; at < command.length; ) {
    const [placeholder, scope = '', name = ''] = matchAt(PLACEHOLDER, command, at) ?? [];
    const length = placeholder?.length ?? reader.read(at);
    result += (placeholder && replace(scope, name, reader.quoting)) ?? command.slice(at, at + length);
    at += length;
  }
  return result;
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Follows as much of the POSIX shell's grammar as decides quoting: quotes, substitutions, comments, here-documents. */
class ShellReader {
  readonly #text: string;
  /** What is open, innermost last, each as the text that closes it. */
  readonly #open: { closer: string; quoting: Quoting }[] = [];
  #nextLineOpens: { closer: string; quoting: Quoting } | undefined;

  constructor(text: string) {
    this.#text = text;
  }

  get quoting(): Quoting {
    return this.#open.at(-1)?.quoting ?? 'bare';
  }

  /** Takes in the syntax that starts at `at`, and says how long it is. */
  read(at: number): number {
    const text = this.#text;
    const char = text.charAt(at);
    const closer = this.#open.at(-1)?.closer;
    if (closer !== undefined && this.#closes(closer, at)) this.#open.pop();
    else if (this.quoting === 'single' || this.quoting === 'literal') return 1;
    else if (char === '\\') return text.startsWith('${{', at + 1) ? 1 : 2;
    else if (char === '`') this.#open.push({ closer: '`', quoting: 'bare' });
    else if (char === '(' && (this.quoting === 'bare' || text[at - 1] === '$')) {
      this.#open.push({ closer: ')', quoting: 'bare' });
    } else if (this.quoting === 'bare') return this.#readBare(char, at);
    return 1;
  }

  /** A closer of several characters is a here-document's last line. */
  #closes(closer: string, at: number): boolean {
    if (!closer.startsWith('\n')) return this.#text[at] === closer;
    return this.#text[at] === '\n' && matchAt(/\n\t*(.*)/y, this.#text, at)?.[1] === closer.slice(1);
  }

  #readBare(char: string, at: number): number {
    const text = this.#text;
    if (char === '"') this.#open.push({ closer: char, quoting: 'double' });
    if (char === "'") this.#open.push({ closer: char, quoting: 'single' });
    if (char === '#' && /^[\s;]?$/.test(text.charAt(at - 1))) return matchAt(/[^\n$]*/y, text, at)?.[0].length ?? 1;
    if (char === '\n' && this.#nextLineOpens) {
      this.#open.push(this.#nextLineOpens);
      this.#nextLineOpens = undefined;
    }
    const [start, quote, word] = (text[at - 1] !== '<' && matchAt(HERE_DOCUMENT, text, at)) || [];
    if (start) this.#nextLineOpens = { closer: `\n${word}`, quoting: quote ? 'literal' : 'double' };
    return start?.length ?? 1;
  }
}
