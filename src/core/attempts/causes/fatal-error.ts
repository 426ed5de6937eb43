// Finds, in a log, the error that ended the program. Launchers, trackers and builders write on after it, and a program
// may have survived other errors before it, so neither the last lines nor the first complaint will do.
import { deathIn } from './signals.ts';
import { BROKEN_MACHINE, findSign, PROGRAM_SIGNS, withoutNames } from './signs.ts';

/** Matches timestamps, and what torchrun, mpirun, Ray, pdsh, Docker and rich put before a line. */
const PREFIX =
  /^(?:\s*(?:\[(?:rank|default)\d+\]:|\[\d+,\d+\]<std\w+>:|\((?:\w+ )?pid=[^)]*\)|(?:node|worker)-?\d+:|#\d+ [\d.]+ |\[?\d{4}[-/]\d\d[-/]\d\d[T _][\d:.,]+Z?\]?:?|│))+ ?/;

/** A line that the program wrote and then went on from. */
const REMARK =
  /^[WI]\d{0,4} |^\[[WI][\d ]|^.{0,60}\b(WARN(ING)?|INFO|DEBUG)\b|^(\S*|\S*\s\w*)Warning\b|^(warning|note|hint|wandb)\b|not a failure|\b(retrying|skipping|falling back|trying again|continuing)\b/i;
const PROGRESS = /^\W{0,3}(train(ing)? )?(epoch|step|iter(ation)?|batch|trial|fold)\W{0,3}\d/i;
/** Another process may get this many lines out before it learns of the failure. */
const MAX_LATE_PROGRESS = 2;

/** Our own launcher says so when a node ran out of memory, so a signal in its other reports is no sign of that. */
const OUR_REPORT = /^amlherd: node .* \(rank \d+\) (?!ran out of memory)/;

/** A line of a stack trace, or of the source that it quotes. */
const FRAME = /^\s*(File "|at \S+|frame #\d|raise |throw |except\b|Traceback \()/;

/** An uncaught error, as Python, Node, Java, R, Julia, C++, Rust, Go, argparse, a shell and the loader print one. */
const UNCAUGHT =
  /^\s*(Uncaught |Caused by: |ERROR: (?=\w+Error))?[\w.$]*(Error|Exception|Interrupt|NotFound)(\(\w+\))?( \[\w+\])?(:(?! ?\d*\.\d+$)|$)|^Error in |^Exception in thread "|terminated with exception: |^\s*what\(\):|^(FATAL ERROR|Fatal Python error|fatal error|panic):|panicked at|^\S+: error: |: (command )?not found$|can't open file|error while loading shared|Assertion .* failed/;

/** A line of a launcher or a builder that only passes on that something else failed. */
const ECHO =
  /ChildFailedError|CalledProcessError|Process(Raised|Exited)Exception|SignalException|TrainingFailedError|TuneError|worker \(pid.{0,40}exited unexpectedly|(exit(s|ed)?|return(ed)?|failed) (with )?(a )?(non-zero )?(exit |return |status )?(code|status)|exitcode|error_file|sigkill_handler|^\W*(\w+: )?(the )?(\S+ )?(job |run )?(has )?failed\W*$|^Failures:|observed failure|^Execution halted|^npm (ERR!|error)|^make.*\*\*\*|Pip subprocess error|pip returned an error|subprocess-exited-with-error|metadata-generation-failed|^Exception raised from|kernel errors might be/i;

/** What follows from an earlier error, as in a process left without its peer. It is shown if the log holds no other. */
const SYMPTOM =
  /closed by (remote )?peer|remote process exit|gloo.*(reset by peer|Connection closed)|collective operation timeout|^terminate called after|(see|check) (the )?(root cause|errors?|logs?) above/i;

const COMPLAINT =
  /(?<![\w=-])(errors?|exception|fatal|fail(ed|ure)?|cannot|not found|denied|no such file)\b(?!\s*[=:]\s*[\d.]+(?![\d.]| \w))|^E: /i;

/** Lines that are not about the first failure: Python's clean-up, and torchrun's list of the processes that it ended. */
const ASIDES = /^(Exception ignored|Error in atexit).*\n(Traceback.*\n([ \t].*\n)*.*\n?)?|^Failures:\n(?:[ [].*\n)*/gm;

export interface FatalError {
  /** The error, as one line. */
  text: string;
  /** Set if the text is only a line that complains, or a symptom, so that more of the log may hold the real error. */
  isGuess?: true;
}

/** A line is judged by its two ends, since DeepSpeed quotes a whole command before it gives the signal. */
const ends = (line: string): string =>
  line.length > 1000 ? `${line.slice(0, 900)} ${line.slice(-100).replace(/^\S*/, '')}` : line;

export const linesOf = (log: string): string[] =>
  log.split(/[\r\n]+/).flatMap((line) => ends(line).replace(PREFIX, '').trimEnd() || []);

export function fatalError(log: string): FatalError | undefined {
  const lines = sinceLastProgress(linesOf(`${linesOf(log).join('\n')}\n`.replace(ASIDES, '')));
  // A GPU does not recover from these faults, so they count even as a warning, and whatever error follows is their
  // doing.
  const fault = lines.findLast((line) => BROKEN_MACHINE.pattern.test(line));
  if (fault) return { text: fault.trim() };

  let symptom: string | undefined;
  let complaint: string | undefined;
  for (let at = lines.length - 1; at >= 0; at--) {
    const line = lines[at] ?? '';
    if (FRAME.test(line) || OUR_REPORT.test(line) || (REMARK.test(line) && !isUncaught(lines, at))) continue;
    const death = deathIn(line);
    if (death) return { text: death };
    if (ECHO.test(line) && !hasSign(line)) continue;
    if (SYMPTOM.test(line) && !hasSign(line)) symptom ??= line.trim();
    else if (isUncaught(lines, at) || hasSign(line)) return { text: rootOf(lines, at) };
    else if (COMPLAINT.test(line)) complaint ??= whole(lines, at);
  }
  const guess = symptom ?? complaint;
  return guess ? { text: guess, isGuess: true } : undefined;
}

const hasSign = (line: string): boolean => Boolean(findSign(withoutNames(line), PROGRAM_SIGNS));

/**
 * Whether a line is an uncaught error. Python's classes may be called anything, but what follows a traceback's frames
 * is an exception.
 */
function isUncaught(lines: string[], at: number): boolean {
  const line = lines[at] ?? '';
  if (UNCAUGHT.test(line)) return true;
  const followsFrames =
    /^\s/.test(lines[at - 1] ?? '') && lines.slice(Math.max(0, at - 3), at).some((each) => /^\s+File "/.test(each));
  return followsFrames && /^[\w.]+(: |$)/.test(line);
}

/**
 * The lines since the program last showed progress. A program that went on training had survived every error before
 * that.
 */
function sinceLastProgress(lines: string[]): string[] {
  const progress = lines.flatMap((line, at) => (PROGRESS.test(line) && !COMPLAINT.test(line) ? at : []));
  return lines.slice(progress.at(-1 - MAX_LATE_PROGRESS) ?? 0);
}

/**
 * The error at the root of a chain of exceptions. An error that was raised from a lack of memory only wraps the real
 * one.
 */
function rootOf(lines: string[], at: number, linksLeft = 10): string {
  const link = lines.slice(0, at).findLastIndex((line) => !/^\s|^Traceback/.test(line));
  const isChained = link > 0 && linksLeft > 0 && /was the direct cause of/.test(lines[link] ?? '');
  const root = isChained ? rootOf(lines, link - 1, linksLeft - 1) : '';
  return hasSign(root) ? root : whole(lines, at);
}

/**
 * An error's line with its continuation: R, conda and Rust end the line with a colon, and give the reason on the next.
 */
function whole(lines: string[], at: number): string {
  const line = lines[at]?.trim() ?? '';
  const next = lines[at + 1] ?? '';
  return line.endsWith(':') && !FRAME.test(next) ? `${line} ${next.trim()}`.trim() : line;
}
