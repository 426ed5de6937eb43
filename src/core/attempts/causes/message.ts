// Takes Azure's message apart: whose failure it was, and which words are Azure's and which the program's.

/** Azure's own wrappers report exit statuses too. Only these words mean the user's command. */
const COMMAND = /User (process|program|script)|Submitted script|Job failed with non-zero exit/i;
/** Where Azure begins to quote the program, whose "not found" or "quota" says nothing about Azure. */
const QUOTE = /(?<=User program failed with )|\bError: |(?=\b[\w.]+(Error|Exception): |Traceback \()|\n/;
const EXIT = /exit(?:ed)?(?: with)?(?: status)?(?: code)?:? (-?\d+)/i;
const STEPS = /^(Step [^:\n]+: )*/;

export interface FailureMessage {
  /** "Step train: " for a pipeline's step, and otherwise empty. */
  steps: string;
  isCommands: boolean;
  azureSays: string;
  programSays: string;
  exitCode: number | undefined;
}

export function whoseFailure(message: string): FailureMessage {
  const steps = STEPS.exec(message)?.[0] ?? '';
  const text = message.slice(steps.length);
  const from = text.search(COMMAND);
  const quote = from < 0 ? null : QUOTE.exec(text.slice(from));
  const azureSays = quote ? text.slice(0, from + quote.index) : text;
  const programSays = text.slice(azureSays.length).replace(/^\s*Error: /, '');
  const [, exit] = EXIT.exec(azureSays.slice(Math.max(0, from))) ?? [];
  return { steps, isCommands: from >= 0, azureSays, programSays, exitCode: exit ? Number(exit) : undefined };
}
