// Which of a job's logs holds the reason for its failure, and what is kept of it.
import { redact } from '../../base/redact.ts';
import { type FatalError, fatalError, linesOf } from './fatal-error.ts';
import { whoseFailure } from './message.ts';

const KEPT = { lines: 12, characters: 1200, error: 400 };

/** Where a job's own output is, best first: one process, the first of several, the legacy runtime, a pipeline, a sweep. */
const OWN_LOGS = [
  /^user_logs\/std_log\.txt$/,
  /^user_logs\/(?!mpi_log|std_log_process_0*[1-9])/,
  /driver_log/,
  /executionlogs|hyperdrive/,
];
const DATA_LOG = /data-capability\.log$/;
const BUILD_LOG = /image_build_log/;
const ABOUT_DATA = /ScriptExecution|data.capability|mount/i;

const first = (names: string[], patterns: RegExp[]): string | undefined =>
  patterns.map((pattern) => names.find((name) => pattern.test(name))).find(Boolean);

export const ownLog = (names: string[]): string | undefined => first(names, OWN_LOGS);

/**
 * Picks the log that explains a failure. Azure's message names the log of a failed build, and of the process that
 * failed among several.
 */
export function logWithReason(names: string[], message: string): string | undefined {
  const isAboutData = !whoseFailure(message).isCommands && ABOUT_DATA.test(message);
  return (
    names.find((name) => message.includes(name)) ??
    first(names, [...(isAboutData ? [DATA_LOG] : []), ...OWN_LOGS, DATA_LOG, BUILD_LOG]) ??
    names.at(-1)
  );
}

export interface LogReading {
  of: 'command' | 'set-up';
  error?: FatalError | undefined;
  /** What is stored of the log: its last lines, after the error if that is not among them. */
  excerpt: string;
}

/**
 * Finds the error in a log, and the excerpt to store. `text` is the end of the log called `name`, and `message` is
 * Azure's.
 */
export function readLog(name: string, text: string, message: string): LogReading {
  const of = name.startsWith('user_logs/') || ownLog([name]) ? 'command' : 'set-up';
  const found = of === 'command' ? fatalError(text) : setUpError(name, text, message);
  const error = found && { ...found, text: redact(found.text).slice(0, KEPT.error) };
  // The data log's last lines are kilobytes of telemetry.
  if (DATA_LOG.test(name)) return { of, error, excerpt: error?.text ?? '' };
  const lines = text
    .slice(-16 * KEPT.characters)
    .split(/[\r\n]+/)
    .filter(Boolean);
  const last = redact(lines.slice(-KEPT.lines).join('\n')).slice(-KEPT.characters);
  const isShown = !error || (fatalError(last)?.text ?? '') === error.text || last.includes(error.text);
  return { of, error, excerpt: isShown ? last : `${error.text}\n…\n${last}` };
}

/**
 * The error in the log of a mount or a build. A build that worked also leaves a log, and its complaints do not explain
 * a later failure.
 */
function setUpError(name: string, log: string, message: string): FatalError | undefined {
  if (DATA_LOG.test(name)) return dataError(log);
  return BUILD_LOG.test(name) && /build|^$/i.test(message) ? buildError(log) : undefined;
}

/** The builder's own complaints, and its traceback, follow the step that failed (recommenders-team/recommenders#2098). */
function buildError(log: string): FatalError | undefined {
  const lines = linesOf(log);
  const end = lines.findIndex((line) =>
    /returned a non-zero code|did not complete successfully|Building docker image failed|failed during run/.test(line),
  );
  const upToEnd = end < 0 ? lines : lines.slice(0, end);
  const step = upToEnd.slice(upToEnd.findLastIndex((line) => /^Step \d+\/\d+ :/.test(line)) + 1).join('\n');
  // When pip cannot reach its index, it goes on to say that the package has no versions.
  const [, unreached] = /after (connection broken by .*)\n(?:.*\n){0,2}.*\(from versions: (none)?\)/.exec(step) ?? [];
  return unreached ? { text: `pip: ${unreached}` } : fatalError(step);
}

/**
 * The error in the data log, which alone says which data failed. The log repeats the error many times, some of them
 * escaped.
 */
function dataError(log: string): FatalError | undefined {
  const last = (pattern: RegExp): string | undefined => [...log.matchAll(pattern)].at(-1)?.[0];
  const parts = [/ScriptExecution\.[\w.]*\w/g, /(?<=Error Message: )[^|\\\n]+/g, /Failed to mount URI \w+:\S+/g].map(
    last,
  );
  return parts.some(Boolean) ? { text: parts.filter(Boolean).join(' ') } : undefined;
}
