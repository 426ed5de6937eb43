import type { Cause } from './batch.ts';
import type { Attempt, Failure } from './item.ts';
import { secretFailure } from './secrets.ts';
import { MINUTE, msToWords, SECOND } from './time.ts';

/** What Run History and the log say about a job that did not complete. */
export interface Evidence {
  /** False while Run History is behind, so that asking again may tell more. */
  complete: boolean;
  /** It still shows the job as live, so the reason is sure to come. */
  isBehind?: boolean;
  /** Outermost first. */
  codes: string[];
  message?: string;
  /** Warnings, and the reason given for a cancel. */
  remarks?: string;
  log?: string;
  /** A node of a cluster went without a word, so the exit status does not tell why. */
  nodeVanished?: boolean;
  createdAt?: number;
  startedAt?: number;
  endedAt?: number;
}

const OUT_OF_MEMORY =
  /out[ -]?of[ -]?memory|\bOOM(Killed|[ -]kill)?\b|MemoryError|bad_alloc|(cannot allocate|insufficient|not enough) memory|exceeded.{0,20}memory limit|memory limit exceeded|CUBLAS_STATUS_ALLOC_FAILED/i;
const TIME_LIMIT = /time[d ]{0,2}out|time limit|max(imum)?[ _]?(run|allowed)[\w ]{0,15}(time|duration)/i;
const NETWORK =
  /connection (reset|refused|timed out)|(read|connect) ?time[d ]{0,2}out|timed out (while )?(mount|download|connect|wait)|temporar(il)?y (unavailable|failure)/i;

const PREEMPTION = /pre-?empt|\bevict/i;
/** Sure enough to count after an exit status too, which then tells only how the program was killed. */
const SURELY_PREEMPTED = /PreemptionError|\b(node|VM|instance|compute|job|run) (was|has been) (pre-?empted|evicted)/i;

/** The machine's fault, though it reaches us as the program's. */
const BROKEN_NODE = /uncorrectable ECC error|fallen off the bus|Transport endpoint is not connected/i;

/**
 * Signs in Azure's own words, in order. The text decides because the codes mislead: preemption arrives as `UserError`
 * (https://github.com/microsoft/MLOpsPython/issues/346), and a broken container as `ServiceError`.
 */
const SIGNS: [Cause, RegExp][] = [
  ['preempted', PREEMPTION],
  ['out_of_memory', OUT_OF_MEMORY],
  // Before `invalid`, since an installer that cannot reach its index goes on to say that the package does not exist.
  ['infrastructure', NETWORK],
  [
    'invalid',
    /manifest (for .* not found|unknown)|pull access denied|ResolvePackageNotFound|No matching distribution/i,
  ],
  ['infrastructure', /(image|docker).{0,40}pull|pull.{0,40}(image|docker)|ImageBuild|image build|ErrImage/i],
  [
    'invalid',
    /JobNodeCountExceeds|not ?found|does not exist|is missing|(could not|cannot) be (found|run)|not ?supported/i,
  ],
  ['invalid', /invalid|PermissionDenied|not authorized/i],
  ['infrastructure', /node.{0,40}(lost|unusable|unhealthy|fail|reboot)|heartbeat|transient|internal (server )?error/i],
  ['infrastructure', /\b(Service|System)Error\b/i],
  ['timeout', TIME_LIMIT],
];

/** Azure's messages quote names that users chose, and a batch called `quota-study` or `oom` must not pass for a sign. */
const withoutNames = (text: string): string =>
  text.replace(/[\w-]+-\d+-\d+\b|\b(azureml|https?|wasbs|abfss):\S+|\/subscriptions\/\S+/g, '');

/** `JobNodeCountExceedsCoreQuota` is the exception: that job would not fit even if nothing else ran. */
export function isQuota(text: string): boolean {
  return /(?<![-_/])quota(?![-_/])/i.test(withoutNames(text)) && !/JobNodeCountExceeds|disk quota/i.test(text);
}

/** Why an attempt whose job is `Failed` or `Canceled` ended so. */
export function diagnose(attempt: Attempt, evidence: Evidence | undefined, now: number): Failure {
  if (attempt.status === 'Canceled') return diagnoseCancel(attempt, evidence, now);
  const { codes = [], log, message } = evidence ?? {};
  const exit = /exit(?:ed)?(?: with)?(?: status)?(?: code)?:? (-?\d+)/i.exec(message ?? '');
  const exitCode = exit ? Number(exit[1]) : undefined;
  const failure = { message: message ?? 'The job failed, and Run History gives no reason.', exitCode, log };
  const overSecret = secretFailure(exitCode, log);
  if (overSecret) return { ...failure, ...overSecret };

  // After an exit status Azure quotes the program, whose "file not found" or "quota" says nothing about Azure.
  const azureSays = withoutNames(`${codes.join(' ')} ${message?.slice(0, exit?.index) ?? ''}`);
  const programSays = withoutNames(`${exit ? message?.slice(exit.index) : ''}\n${log ?? ''}`);
  if (isQuota(azureSays)) return { ...failure, cause: 'infrastructure', quota: true };
  if (SURELY_PREEMPTED.test(message ?? '')) return { ...failure, cause: 'preempted' };
  const sign = SIGNS.slice(0, exit ? 2 : undefined).find(([, pattern]) => pattern.test(azureSays));
  if (sign) return { ...failure, cause: sign[0] };

  if (evidence?.nodeVanished && !OUT_OF_MEMORY.test(programSays)) return { ...failure, cause: 'unknown' };

  // The kernel ends a process that is out of memory with SIGKILL, which a shell reports as 137.
  const wasKilled = exitCode === 137 || exitCode === -9 || /SIGKILL/.test(message ?? '');
  if (wasKilled || OUT_OF_MEMORY.test(programSays)) return { ...failure, cause: 'out_of_memory' };
  if (BROKEN_NODE.test(programSays)) return { ...failure, cause: 'infrastructure' };
  return { ...failure, cause: exit || /ExecutionFailed|Execution failed/.test(azureSays) ? 'program' : 'unknown' };
}

function diagnoseCancel(attempt: Attempt, evidence: Evidence | undefined, now: number): Failure {
  if (attempt.cancel?.why === 'stuck') return { cause: 'stuck', message: attempt.stuck ?? 'The job was stuck.' };
  if (attempt.cancel) return { cause: 'canceled', message: 'Canceled on request.' };
  const { codes = [], log, message = '', remarks = '' } = evidence ?? {};
  const said = withoutNames(`${codes.join(' ')} ${message}`);
  // A warning of preemption does not count: it stays on a job that was restarted in place.
  if (PREEMPTION.test(said)) return { cause: 'preempted', message: message || 'The job was preempted.', log };
  if (TIME_LIMIT.test(`${said} ${withoutNames(remarks)}`) || reachedLimit(attempt, evidence, now)) {
    const limit = attempt.limitMs ? ` of ${msToWords(attempt.limitMs)}` : '';
    return { cause: 'timeout', message: `The job reached its time limit${limit}.`, log };
  }
  return { cause: 'canceled', message: message || 'Someone canceled the job in Azure ML.', log };
}

/** Azure cancels a job at its limit, and nothing documented marks it. Whether time in the queue counts is unknown. */
function reachedLimit(attempt: Attempt, evidence: Evidence | undefined, now: number): boolean {
  const { limitMs } = attempt;
  if (!limitMs) return false;
  const endedAt = evidence?.endedAt ?? attempt.statusAt ?? now;
  const startedAt = evidence?.startedAt ?? attempt.startedAt ?? endedAt;
  const slackMs = Math.min(Math.max(limitMs / 50, SECOND / 2), 2 * MINUTE);
  const overshootMs = endedAt - (evidence?.createdAt ?? attempt.recordedAt) - limitMs;
  return endedAt - startedAt >= limitMs - slackMs || Math.abs(overshootMs) <= slackMs;
}

/** The line that best tells a person what went wrong: the program's own error if it left one, else Azure's. */
export function headline({ cause, message, log = '' }: Failure): string {
  const lines = cause === 'program' || cause === 'out_of_memory' ? log.trim().split('\n') : [];
  const complaint = lines.findLast((line) => /^\S.*(error|exception|fail|fatal|not found)|^error/i.test(line));
  return ((complaint ?? lines.at(-1))?.trim() || message.trim().split('\n')[0] || cause).slice(0, 200);
}

/** Takes out what differs between two failures of one kind: addresses, paths, ids and numbers. */
export function mask(text: string): string {
  return text
    .replace(/(?<![\w/\\.~-])[\w:.~-]*[/\\][^\s'"`,)]+/g, '<path>')
    .replace(/\b[\da-f]{8}[\da-f-]*\b|\b[\w-]+-\d+-\d+\b/gi, '<id>')
    .replace(/\d+(\.\d+)?(e[-+]?\d+)?/gi, '<n>');
}
