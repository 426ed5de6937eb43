// A regex as the program that re2js compiles for it, in plain data. RE2 writes out every repeat, so one with hundreds
// such as `a{1000}` takes seconds to compile, and another thread must be able to do that.
import { RE2JS } from 're2js';

// re2js does not export these numbers. A test compares the matches with its own.
export const OP = { choice: 1, capture: 3, assert: 4, match: 6, skip: 7, rune: 8, oneRune: 9, any: 10, anyInLine: 11 };

/** The characters that an instruction takes, as re2js describes them. */
interface Runes {
  runes: number[];
  arg: number;
}

interface Instruction extends Runes {
  op: number;
  out: number;
  matchRune(this: Runes, rune: number): boolean;
}

/** The three lists have an entry for each instruction. */
export interface Program {
  ops: Uint8Array;
  /** The next instruction. A choice tries it first, and its `arg` second. */
  outs: Int32Array;
  /** For an instruction that takes certain characters, their place in `runes`. */
  args: Int32Array;
  runes: Runes[];
  start: number;
  /** What every match begins with. */
  prefix: string;
  /** The number of its last group. */
  group: number;
}

/** At most how many times a part of a regex in this text is written out. RE2 allows 1,000 in all. */
export function repeatsIn(text: string): number {
  const counts = [...text.matchAll(/\{(?:\d+,)?(\d+),?\}/g)].map(([, count]) => Number(count) || 1);
  return counts.reduce((product, count) => Math.min(1000, product * count), 1);
}

export function compileRegex(regex: string): Program {
  const pattern = RE2JS.compile(regex, RE2JS.MULTILINE);
  const { prog, prefix }: { prog: { inst: Instruction[]; start: number }; prefix: string } = pattern.re2();
  const distinct: Runes[] = [];
  // The copies of a repeat share their list of characters.
  const places = new Map<number[], number>();
  function argOf({ op, arg, runes }: Instruction): number {
    if (op !== OP.rune && op !== OP.oneRune) return arg;
    if (distinct[places.get(runes) ?? -1]?.arg !== arg) places.set(runes, distinct.push({ runes, arg }) - 1);
    return places.get(runes) as number;
  }
  return {
    ops: Uint8Array.from(prog.inst, ({ op }) => op),
    outs: Int32Array.from(prog.inst, ({ out }) => out),
    args: Int32Array.from(prog.inst, argOf),
    runes: distinct,
    start: prog.start,
    prefix,
    group: pattern.groupCount(),
  };
}

const { matchRune }: Instruction = RE2JS.compile('a').re2().prog.inst[0];

export const takes = (runes: Runes, rune: number): boolean => matchRune.call(runes, rune);

const MAX_REMEMBERED = 32;
const remembered = new Map<string, Program>();

export const isCompiled = (regex: string): boolean => remembered.has(regex);

/** All jobs of a batch share a regex, so its program is kept. `compiled` is one that was made elsewhere. */
export function programOf(regex: string, compiled?: Program): Program {
  const program = remembered.get(regex) ?? compiled ?? compileRegex(regex);
  if (!remembered.has(regex) && remembered.size >= MAX_REMEMBERED) remembered.clear();
  remembered.set(regex, program);
  return program;
}
