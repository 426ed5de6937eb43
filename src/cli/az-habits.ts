// The flags and words that someone used to `az ml job create` will type: https://learn.microsoft.com/cli/azure/ml/job
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Batch } from '../core/batch/batch.ts';
import { areOpposites } from '../spec/document/suggest.ts';

const FILE = 'a batch file, an Azure ML job file, or - for standard input';

export const addFileArgument = (command: Command): Command =>
  command.argument('[file]', FILE).option('-f, --file <file>', 'the same, as `az ml` takes it');

/** The file that a command of `addFileArgument` was given, in either way. */
export function fileOf(command: Command): string {
  const [file, other] = [command.args[0], command.opts().file].filter((each) => each !== undefined);
  if (other !== undefined) command.error(`error: two files are named, '${file}' and '${other}'`);
  return file ?? command.error("error: missing required argument 'file'");
}

export function nameOption(longest: number): Option {
  return new Option('-n, --name <name>', "the batch's name, which starts its id and its jobs' names").argParser(
    (name) => {
      if (/^[a-z\d][\w-]*$/i.test(name) && name.length <= longest) return name;
      throw new InvalidArgumentError(
        `Give up to ${longest} letters, digits, - and _, starting with a letter or digit.`,
      );
    },
  );
}

/** Azure takes a job's name once, so each attempt needs its own. Studio shows a lone job under the name that was given. */
export function named(batch: Batch, name: string | undefined): Batch {
  if (name === undefined) return batch;
  const isLone = batch.jobs.length === 1 && !batch.matrix && !batch.rows;
  return { ...batch, name, jobs: isLone ? batch.jobs.map((job) => ({ ...job, name })) : batch.jobs };
}

const EQUIVALENTS: [typed: RegExp, advice: string][] = [
  [/^--query/, 'Use --json and a tool such as jq: `--json | jq -r .id`. `run --detach` prints the id alone.'],
  [/^(-o|--out(put)?(=|$))/, 'Use --json. `run --detach` prints the id alone, and `results` has --format.'],
  [/^--only-show-errors$/, 'Leave it out. Standard output has only the answer, and progress goes to standard error.'],
  [/^--skip-validation$/, 'Leave it out. A batch is always checked; `amlherd plan FILE` does only that.'],
  [
    /^(-a|--save-as)(=|$)/,
    '`amlherd results --job` prints a job as a file, and `amlherd plan FILE --json` what is sent.',
  ],
  [/^--(debug|verbose)$/, '`amlherd plan FILE --json` shows what is sent, and `amlherd doctor` checks the access.'],
  [/^--no-wait$/, 'Use --detach, with a command that starts a batch.'],
  [/^(-n|--name)(=|$)/, 'Give a batch as the first argument: its id, or the start of it.'],
  [/^(ml|job|create)$/, 'For `az ml job create -f FILE`, use `amlherd run -f FILE`.'],
];

/** Commander's error, with our equivalent of a word from `az`, and with no guess that would do the reverse. */
export function withAdvice(error: string): string {
  const [, first, typed = '', guesses = ''] =
    /^(error: unknown \w+ '(.*)')(?:\n\(Did you mean (.*)\?\))?$/.exec(error) ?? [];
  if (first === undefined) return error;
  const advice = EQUIVALENTS.find(([pattern]) => pattern.test(typed))?.[1];
  if (advice) return `${first}\n${advice}`;
  return guesses.split(/,? /).some((guess) => guess && areOpposites(typed, guess)) ? first : error;
}
