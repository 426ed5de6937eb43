// Finds every match of a regex in time that follows the text's length. RE2 promises that for one match only: each search
// may read to the end of the text, as `(?s)a(?:.*b)?` does, and the next knows nothing of it. So this runs the program
// that re2js compiled, trying each choice at each position once, and remembers the dead ends from one match to the next.
import { OP, type Program, programOf, takes } from './regex-program.ts';

/** The most that one search may do, and keep. Only a regex with hundreds of choices, on megabytes, comes near. */
export const SEARCH_LIMITS = { steps: 1e9, bytes: 2 ** 28 };
const STEPS_BETWEEN_PAUSES = 1e6;

const { choice: CHOICE, capture: CAPTURE, assert: ASSERT, match: MATCH, skip: SKIP } = OP;
const { rune: RUNE, oneRune: ONE_RUNE, any: ANY, anyInLine: ANY_IN_LINE } = OP;
const [LINE_START, LINE_END, TEXT_START, TEXT_END, BOUNDARY, NO_BOUNDARY] = [1, 2, 4, 8, 16, 32];
const NEWLINE = 10;

/** Passes each match's last group, or the whole match, to `onMatch`. It yields where it may pause, and returns whether it finished. */
export function* allMatches(
  text: string,
  regex: string,
  onMatch: (match: string) => void,
  limits = SEARCH_LIMITS,
): Generator<void, boolean> {
  const { ops, outs, args, runes, start: first, prefix, group } = programOf(regex);
  const tried = new Tried(ops);
  const untried = new Untried();
  let [steps, pauseAt] = [0, STEPS_BETWEEN_PAUSES];

  for (let start = 0; start <= text.length; ) {
    start = prefix ? text.indexOf(prefix, start) : start;
    if (start < 0) break;
    tried.forgetBefore(start);
    let next = first;
    let at = start;
    let from = -1;
    let to = -1;
    for (;;) {
      if (++steps >= pauseAt) {
        if (steps > limits.steps || tried.bytes + untried.bytes > limits.bytes) return false;
        pauseAt = steps + STEPS_BETWEEN_PAUSES;
        yield;
      }
      const op = ops[next] as number;
      const arg = args[next] as number;
      let holds = op === SKIP || op === CAPTURE;
      if (op === MATCH) break;
      if (op === CHOICE) {
        holds = tried.add(next, at);
        if (holds) untried.push(arg, at, from, to);
      } else if (op === CAPTURE) {
        if (arg === 2 * group) from = at;
        if (arg === 2 * group + 1) to = at;
      } else if (op === ASSERT) holds = (arg & ~assertionsAt(text, at)) === 0;
      else if (op >= RUNE && at < text.length) {
        const rune = text.codePointAt(at) ?? 0;
        holds =
          op <= ONE_RUNE
            ? takes(runes[arg] as Program['runes'][0], rune)
            : op === ANY || (op === ANY_IN_LINE && rune !== NEWLINE);
        at += rune > 0xffff ? 2 : 1;
      }
      if (holds) next = outs[next] as number;
      else if (untried.pop()) ({ next, at, from, to } = untried);
      else {
        at = -1;
        break;
      }
    }
    if (at >= 0) {
      if (group === 0 || to >= 0) onMatch(group === 0 ? text.slice(start, at) : text.slice(from, to));
      // What was tried beyond the match led nowhere. What was tried at its very end may have led to it.
      tried.forgetAt(at);
      untried.clear();
      pauseAt -= 100;
    }
    start = at > start ? at : start + ((text.codePointAt(start) ?? 0) > 0xffff ? 2 : 1);
  }
  return true;
}

function assertionsAt(text: string, at: number): number {
  const before = text.charAt(at - 1);
  const after = text.charAt(at);
  const start = before === '' ? TEXT_START | LINE_START : before === '\n' ? LINE_START : 0;
  const end = after === '' ? TEXT_END | LINE_END : after === '\n' ? LINE_END : 0;
  return start | end | (/\w/.test(before) === /\w/.test(after) ? NO_BOUNDARY : BOUNDARY);
}

/** A bit for each choice at each position, in blocks of 1,024 positions that are kept only while a match can reach them. */
class Tried {
  bytes = 0;
  readonly #numbers: Int32Array;
  readonly #width: number;
  readonly #blocks: (Uint8Array | undefined)[] = [];
  #first = 0;

  constructor(ops: Program['ops']) {
    let count = 0;
    this.#numbers = new Int32Array(ops.length);
    for (let at = 0; at < ops.length; at++) if (ops[at] === CHOICE) this.#numbers[at] = count++;
    this.#width = Math.ceil(count / 8);
  }

  /** Whether it is new. */
  add(choice: number, at: number): boolean {
    let block = this.#blocks[at >> 10];
    if (!block) {
      block = new Uint8Array(this.#width << 10);
      this.#blocks[at >> 10] = block;
      this.bytes += block.length;
    }
    const number = this.#numbers[choice] ?? 0;
    const place = (at & 1023) * this.#width + (number >> 3);
    const before = block[place] ?? 0;
    block[place] = before | (1 << (number & 7));
    return block[place] !== before;
  }

  forgetAt(at: number): void {
    this.#blocks[at >> 10]?.fill(0, (at & 1023) * this.#width, ((at & 1023) + 1) * this.#width);
  }

  forgetBefore(at: number): void {
    for (; this.#first < at >> 10; this.#first++) {
      this.bytes -= this.#blocks[this.#first]?.length ?? 0;
      this.#blocks[this.#first] = undefined;
    }
  }
}

/** A stack of second choices, each with its position and the group's ends. The many that `.*` leaves are kept as one run. */
class Untried {
  /** What `pop` took. */
  next = 0;
  at = 0;
  from = 0;
  to = 0;
  #stack = new Int32Array(500);
  #size = 0;

  get bytes(): number {
    return this.#stack.byteLength;
  }

  push(next: number, at: number, from: number, to: number): void {
    const stack = this.#stack;
    const top = this.#size - 5;
    if (
      top >= 0 &&
      stack[top] === next &&
      stack[top + 1] === at - 1 &&
      stack[top + 3] === from &&
      stack[top + 4] === to
    ) {
      stack[top + 1] = at;
      return;
    }
    if (this.#size === stack.length) {
      this.#stack = new Int32Array(2 * stack.length);
      this.#stack.set(stack);
    }
    this.#stack[this.#size++] = next;
    this.#stack[this.#size++] = at;
    this.#stack[this.#size++] = at;
    this.#stack[this.#size++] = from;
    this.#stack[this.#size++] = to;
  }

  pop(): boolean {
    const stack = this.#stack;
    const top = this.#size - 5;
    if (top < 0) return false;
    this.next = stack[top] ?? 0;
    this.at = stack[top + 1] ?? 0;
    this.from = stack[top + 3] ?? 0;
    this.to = stack[top + 4] ?? 0;
    if (this.at === stack[top + 2]) this.#size = top;
    else stack[top + 1] = this.at - 1;
    return true;
  }

  clear(): void {
    this.#size = 0;
  }
}
