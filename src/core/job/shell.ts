// How a value is written into a command. `shell-parser.ts` finds out what kind of place each value goes in.

/** Whether a value can go into a command as it stands: a shell takes it as one word, and Azure as an input. */
export const isPlainWord = (value: string): boolean => /^[\p{L}\p{N}_@%+=:,./-]+$/u.test(value) && /\w/.test(value);

/** The place of one value in a command. */
export interface ShellContext {
  /** The quotes that are open there. `ansi` is `$'…'`, and `document` is a here-document that expands. */
  quoting: 'bare' | 'double' | 'single' | 'ansi' | 'document';
  takes: keyof typeof TAKES;
  /** Finds what is syntax in this context, though it is plain in others. */
  syntax?: RegExp;
  /** The value becomes part of a script for `sh -c` or `eval`, where its spaces and quotes are syntax again. */
  isReread?: boolean;
}

const TAKES = {
  anything: () => true,
  /** Bash may evaluate the value later, and would then run any `$(…)` in a subscript or an array. */
  inert: (value) => !/[$`]|[<>]\(/.test(/[[(].*/s.exec(value)?.[0] ?? ''),
  /** No variable expands here, or nobody knows whether one would. */
  word: isPlainWord,
  /** Arithmetic reads a word as a variable, which is 0, and `010` as 8. */
  number: (value) => /^[-+]?(0*[0-7]|[1-9]\d*|0x[\da-f]+)$/i.test(value),
  /** The rest of a number that the command begins, as with `10#`. */
  digits: (value) => /^[\da-f]+$/i.test(value),
} satisfies Record<string, (value: string) => boolean>;

export const fits = (value: string, { takes }: ShellContext): boolean => TAKES[takes](value);

export const goesAsItIs = (value: string, { syntax }: ShellContext): boolean =>
  isPlainWord(value) && !syntax?.test(value);

/** Shell text that expands, where it stands, to a variable's exact value and is never split or run. */
export function expansion(variable: string, { quoting }: ShellContext): string {
  const value = `\${${variable}}`;
  switch (quoting) {
    case 'bare':
      return `"${value}"`;
    case 'single':
      return `'"${value}"'`;
    case 'ansi':
      return `'"${value}"$'`;
    case 'double':
    case 'document':
      return value;
  }
}
