// Reads a command with a parser of Bash, to learn what kind of place each parameter's value goes in.
import { type Command, forEachChild, parse, type SyntaxNode, type Word } from 'unbash';
import type { ShellContext } from './shell.ts';

/** Azure's placeholders and ours, and the brackets around an optional input. None of them reaches the shell. */
const PLACEHOLDER = /\$\{\{[^{}]{0,400}\}\}/g;
const OPTIONAL = /\$\[\[(.{0,1000}?)\]\]/gs;

/** The parser sees this word, with the context's number, in place of a value. */
const STAND_IN = /amlherd_slot_(\d+)_/g;

const BARE: ShellContext = { quoting: 'bare', takes: 'anything' };
const INERT: ShellContext = { quoting: 'bare', takes: 'inert' };
export const WORD_ONLY: ShellContext = { quoting: 'bare', takes: 'word' };

const MAX_REMEMBERED = 1000;
const remembered = new Map<string, ShellContext[]>();

/** The context of each match of `value` in a command. All items share the command, so it is parsed once. */
export function contextsIn(command: string, value: RegExp): ShellContext[] {
  let count = 0;
  const script = command.replace(value, () => `amlherd_slot_${count++}_`);
  if (count === 0) return [];
  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  const contexts = remembered.get(script) ?? read(script.replace(PLACEHOLDER, 'other').replace(OPTIONAL, '$1'), count);
  remembered.set(script, contexts);
  return contexts;
}

function read(script: string, count: number): ShellContext[] {
  if (isNestedTooDeeply(script)) return Array.from({ length: count }, () => WORD_ONLY);
  const tree = parse(script);
  // A loop or a function can use a variable above the line that sets it, so the first pass only learns of variables.
  const reader = new Reader();
  try {
    reader.visit(tree, tree, script, BARE);
    reader.visit(tree, tree, script, BARE);
  } catch (error) {
    // The command is nested more deeply than the stack allows.
    if (!(error instanceof RangeError)) throw error;
    reader.isLost = true;
  }
  return Array.from({ length: count }, (_, index) => (reader.isLost ? undefined : reader.contexts[index]) ?? WORD_ONLY);
}

/**
 * The parser gives up at 256 levels of `$(`, but reads on in time that grows with the square of the depth. So it is first
 * given the script up to its 1,000th `$(`, then up to its 2,000th, its 4,000th and so on.
 */
function isNestedTooDeeply(script: string): boolean {
  const pieces = script.split('$(');
  for (let count = 1000; count < pieces.length; count *= 2) {
    const { errors } = parse(pieces.slice(0, count).join('$('));
    if (errors?.some(({ message }) => message.includes('nesting depth exceeded'))) return true;
  }
  return false;
}

const DECLARES = ['declare', 'typeset', 'local', 'readonly'];
const COMPARES_NUMBERS = /^-(eq|ne|lt|le|gt|ge)$/;

/** Walks down the tree, so that the innermost node around a stand-in has the last word on its context. */
class Reader {
  readonly contexts: ShellContext[] = [];
  /** The parser met something that it could not read, after which no context is certain. */
  isLost = false;
  /** The variables that arithmetic or `${!x}` evaluates, those declared with `-i`, and those declared with `-A`. */
  readonly #counted = new Set<string>();
  readonly #integers = new Set<string>();
  readonly #maps = new Set<string>();

  visit(node: SyntaxNode, parent: SyntaxNode, outerSource: string, outer: ShellContext): void {
    // Each level of `$(` is parsed only when it is visited, and reads all that is inside it again.
    if (this.isLost) return;
    // What stands in backticks is unescaped first, and its positions count in that text.
    const source = (node.type === 'Script' && node.source) || outerSource;
    const context = this.#contextOf(node, this.#contextUnder(parent, node, outer));
    if (node.type === 'Script' && node.errors?.length) this.isLost = true;
    if (node.type === 'Command') this.#noteDeclared(node);
    if (context.takes === 'number') this.#noteCounted(node);
    if (node.type === 'ParameterExpansion' && node.prefix === '!' && !node.index) this.#counted.add(node.parameter);
    // Other nodes can span the text of a here-document that is not theirs.
    if ('text' in node || node.type === 'Script' || node.type.startsWith('Arithmetic')) {
      const [from, to] = source === outerSource ? [node.pos, node.end] : [0, source.length];
      if (node.type !== 'ArithmeticFor') this.#mark(source, from, to, context, node.type === 'Script');
    }
    forEachChild(node, (child) => this.visit(child, node, source, context));
  }

  /**
   * Gives `context` to the stand-ins between `from` and `to`. A stand-in that only its script marks is in a comment.
   */
  #mark(source: string, from: number, to: number, context: ShellContext, isComment: boolean): void {
    for (const { 1: number, index } of source.slice(from, to).matchAll(STAND_IN)) {
      const before = source.slice(Math.max(0, from + index - 100), from + index);
      this.contexts[Number(number)] = isComment ? BARE : this.#contextAfter(before, context);
    }
  }

  /** The context of a value, as the text just before the value changes it. */
  #contextAfter(before: string, context: ShellContext): ShellContext {
    const unescaped = before.replace(/\\.|\$\$/gs, '  ');
    if (context.takes === 'number') {
      if (this.#maps.has(/(\w+)\[[^[\]]*$/.exec(before)?.[1] ?? '')) return WORD_ONLY;
      if (/\b(\d+#|0x)["']?$/.test(before)) return { ...context, takes: 'digits' };
      // `${x:-1}` is a default, and no offset.
      return before.endsWith(':') ? { ...context, syntax: /^[-+]/ } : context;
    }
    if (context.quoting === 'single') return context;
    const namesVariable = context.quoting !== 'ansi' && /\$(\{[!#]?\w*)?$/.test(unescaped);
    return namesVariable || unescaped.endsWith('\\') ? WORD_ONLY : context;
  }

  /** The context that a node gives to everything inside it. */
  #contextOf(node: SyntaxNode, context: ShellContext): ShellContext {
    const isQuoted = context.quoting === 'double' || context.quoting === 'document';
    switch (node.type) {
      // What a substitution prints may be the value itself.
      case 'Script':
        return context.takes === 'number' || context.takes === 'inert' ? INERT : BARE;
      case 'SingleQuoted':
        return isQuoted ? context : { ...context, quoting: 'single' };
      case 'AnsiCQuoted':
        return isQuoted ? WORD_ONLY : { ...context, quoting: 'ansi' };
      case 'DoubleQuoted':
      case 'LocaleString':
        return { ...context, quoting: context.quoting === 'double' ? 'bare' : 'double' };
      case 'ArithmeticExpansion':
        return { quoting: node.text.startsWith('$[') ? context.quoting : 'bare', takes: 'number' };
      case 'ArithmeticCommand':
        return { quoting: 'bare', takes: 'number' };
      // This context is for the variable's name. The subscript and the value are children, with contexts of their own.
      case 'Assignment':
      case 'HereDocDelimiter':
        return WORD_ONLY;
      default:
        return context;
    }
  }

  /** The context that a node gives to one particular child. */
  #contextUnder(parent: SyntaxNode, child: SyntaxNode, context: ShellContext): ShellContext {
    const taking = (takes: ShellContext['takes']): ShellContext => ({ quoting: context.quoting, takes });
    const subscript = (name: string): ShellContext => taking(this.#maps.has(name) ? 'anything' : 'number');
    switch (parent.type) {
      case 'HereDoc':
        return parent.delimiter?.quoted ? WORD_ONLY : { ...BARE, quoting: 'document' };
      case 'ParameterExpansion':
        return child === parent.index ? subscript(parent.parameter) : context;
      case 'Slice':
        return taking('number');
      // A pattern needs quotes of its own, even inside double quotes.
      case 'Remove':
      case 'CaseModification':
        return { ...BARE, syntax: /^[%,]/ };
      case 'Replace':
        return child === parent.pattern ? { ...BARE, syntax: /^%|\// } : { ...context, quoting: 'bare' };
      case 'ArithmeticFor':
        return child === parent.body ? context : taking('number');
      case 'TestBinary':
        return COMPARES_NUMBERS.test(parent.operator) ? taking('number') : context;
      case 'TestUnary':
        return parent.operator === '-v' ? taking('inert') : context;
      case 'For':
        if (child === parent.name) return WORD_ONLY;
        return child === parent.body ? context : this.#contextInVariable(parent.name.value);
      case 'Assignment':
        return child === parent.index ? subscript(parent.name) : this.#contextInVariable(parent.name);
      case 'ArrayValue':
        return 'text' in child && /^\[[^\]]*amlherd_slot_/.test(child.text) ? taking('inert') : context;
      case 'Command':
        if (child.type !== 'Word' || child === parent.name) return context;
        return { ...taking(takenBy(parent, child) ?? context.takes), isReread: isScript(parent, child) };
      default:
        return context;
    }
  }

  /**
   * The context of a value that is assigned to a variable. The command may well test a variable before it counts with
   * it, so text is refused only if it could be run.
   */
  #contextInVariable(name: string): ShellContext {
    if (this.#integers.has(name)) return { ...BARE, takes: 'number' };
    return this.#counted.has(name) ? INERT : BARE;
  }

  #noteDeclared(command: Command): void {
    for (const argument of command.args) {
      const name = /^\w+/.exec(argument.type === 'Word' ? argument.value : argument.name)?.[0];
      if (name && declares(command, 'i')) this.#integers.add(name);
      if (name && declares(command, 'a')) this.#counted.add(name);
      if (name && declares(command, 'A')) this.#maps.add(name);
    }
  }

  #noteCounted(node: SyntaxNode): void {
    if (node.type === 'ParameterExpansion' && !node.prefix) this.#counted.add(node.parameter);
    if (node.type === 'SimpleExpansion') this.#counted.add(node.text.slice(1));
    if (!('value' in node) || typeof node.value !== 'string' || ('parts' in node && node.parts)) return;
    for (const [name] of node.value.matchAll(/\w+/g)) this.#counted.add(name);
  }
}

const nameOf = ({ name, args }: Command): string =>
  (name?.value === 'builtin' || name?.value === 'command' ? args[0]?.text : name?.value) ?? '';

const declares = (command: Command, option: string): boolean =>
  DECLARES.includes(nameOf(command)) && command.args.some(({ text }) => text.startsWith('-') && text.includes(option));

/** Whether a shell reads this argument as a script. An argument that is a value and nothing more is meant to be run. */
function isScript(command: Command, argument: Word): boolean {
  if (!argument.text.includes('amlherd_slot_')) return false;
  const at = command.args.indexOf(argument);
  const isWhole = /^amlherd_slot_\d+_$/.test(argument.value);
  if (nameOf(command) === 'eval') return !isWhole || at > 0;
  const before = [nameOf(command), ...command.args.slice(Math.max(0, at - 5), at).map(({ text }) => text)];
  return !isWhole && /(^|[ /])(ba|da|z)?sh( -\S+)* -[a-z]*c$/.test(before.join(' '));
}

/** Some of Bash's own commands take arithmetic, or the name of a variable, which may have a subscript. */
function takenBy(command: Command, argument: SyntaxNode): ShellContext['takes'] | undefined {
  const name = nameOf(command);
  if (name === 'let' || declares(command, 'i')) return 'number';
  const { args } = command;
  const followsV =
    ['printf', 'test', '['].includes(name) && args.some(({ text }, at) => text === '-v' && args[at + 1] === argument);
  return followsV || [...DECLARES, 'read', 'unset'].includes(name) ? 'inert' : undefined;
}
