// Why an attempt ended. The first question is whose failure it was, since the command's words and Azure's have
// different signs: a program's own "quota", "not found" or "preempt" says nothing of Azure.

import { MINUTE, msToWords, SECOND } from '../base/time.ts';
import type { FailedNode } from '../job/cluster/failed-node.ts';
import type { Attempt, Failure } from '../state/item.ts';
import { azuresReason, programsError, programsReason } from './causes/headline.ts';
import type { LogReading } from './causes/logs.ts';
import { type FailureMessage, whoseFailure } from './causes/message.ts';
import { quotaIn } from './causes/quota.ts';
import { secretFailure } from './causes/secrets.ts';
import { deathIn } from './causes/signals.ts';
import {
  AZURE_SIGNS,
  findSign,
  NODE_SIGNS,
  PREEMPTED,
  PROGRAM_SIGNS,
  TIME_LIMIT,
  withoutNames,
} from './causes/signs.ts';

const MAX_MESSAGE_LENGTH = 1000;
const NO_ANSWER = 'Run History does not answer. Once it does, `amlherd logs` shows the log.';

/** What Run History and the log say about a job that did not complete. */
export interface Evidence {
  /** False while Run History is behind, so that asking again may tell more. */
  complete: boolean;
  /** Run History still shows the job as live, so the reason is sure to come. */
  isBehind?: boolean;
  /** The codes of the job's error, outermost first. */
  codes: string[];
  /** The error, or the reason given for a cancel. */
  message?: string;
  warnings?: string;
  /** What was read from the log that holds the reason. */
  log?: LogReading;
  /** The node at fault, in a cluster that amlherd launched. */
  node?: FailedNode;
  /** Why Run History or the log could not be read, and the remedy. */
  refusal?: string;
  createdAt?: number;
  startedAt?: number;
  endedAt?: number;
}

type Verdict = Pick<Failure, 'cause' | 'reason' | 'quota' | 'setUp'>;

/** Why an attempt whose job is `Failed` or `Canceled` ended so. Without `evidence`, Run History did not answer. */
export function diagnose(attempt: Attempt, evidence: Evidence | undefined, now: number): Failure {
  const known = evidence ?? { complete: false, codes: [], refusal: NO_ANSWER };
  return attempt.status === 'Canceled' ? diagnoseCancel(attempt, known, now) : diagnoseFailure(known);
}

function diagnoseFailure(evidence: Evidence): Failure {
  const { message, node, refusal, log } = evidence;
  if (!message && refusal) return unexplained('unknown', 'failed', refusal);
  const said = whoseFailure(message ?? '');
  const lines = [
    message ? bothEnds(message) : 'The job failed, and Run History gives no reason.',
    node?.sentence,
    refusal && `Its log could not be read. ${refusal}`,
  ];
  const failure = {
    message: lines.filter(Boolean).join('\n'),
    exitCode: said.exitCode,
    log: log?.excerpt || undefined,
  };
  const overSecret = secretFailure(failure.exitCode, failure.log);
  if (overSecret) return { ...failure, ...overSecret };

  const { reason, ...verdict } = judge(said, evidence);
  return { ...failure, ...verdict, ...(reason && reason !== failure.message && { reason }) };
}

function judge(said: FailureMessage, evidence: Evidence): Verdict {
  const { codes, log } = evidence;
  if (said.isCommands || codes.includes('ExecutionFailed')) return judgeCommand(said, evidence);
  const verdict = judgeAzure(said, evidence);
  if (verdict.cause !== 'unknown') return verdict;
  // Azure names no trouble of its own. An exit status, or a sign in the command's log, may still tell.
  const ofCommand = judgeCommand(said, evidence);
  const isTelling = said.exitCode !== undefined || (log?.of === 'command' && ofCommand.cause !== 'program');
  return isTelling ? ofCommand : verdict;
}

function judgeCommand(said: FailureMessage, { codes, log, node, refusal }: Evidence): Verdict {
  // Azure puts the names of the program and its log in quotes.
  const ofNode = findSign(withoutNames(`${codes.join(' ')} ${said.azureSays.replace(/'\S+'/g, '')}`), NODE_SIGNS);
  if (ofNode && ofNode.cause !== 'out_of_memory') return { cause: ofNode.cause, reason: azuresReason(said) };

  const own = log?.of === 'command' ? log : undefined;
  const error = programsError(said, own?.error);
  if (node?.vanished) {
    // The node left no exit status of its own, so neither the job's status nor a shell's "Killed" says anything about
    // the cause.
    const reason = own?.error?.text ?? '';
    const sign = deathIn(reason) ? undefined : findSign(reason, PROGRAM_SIGNS);
    return sign ? { cause: sign.cause, reason } : { cause: 'unknown', reason: node.sentence };
  }
  const cause = (findSign(withoutNames(error ?? ''), PROGRAM_SIGNS) ?? ofNode)?.cause ?? 'program';
  const reason = programsReason(said, error ?? node?.sentence, own?.excerpt);
  return { cause, reason: !error && refusal ? `${reason} Its log could not be read. ${refusal}` : reason };
}

function judgeAzure(said: FailureMessage, { codes, log }: Evidence): Verdict {
  const logged = log?.of === 'set-up' ? log.error?.text : undefined;
  const reason = azuresReason(said, logged);
  const words = `${codes.join(' ')} ${said.azureSays}`;
  const quota = quotaIn(words);
  if (quota)
    return quota === 'in_use' ? { cause: 'infrastructure', quota: true, reason } : { cause: 'invalid', reason };

  const text = withoutNames(`${words}\n${logged ?? ''}`);
  const { cause = TIME_LIMIT.test(text) ? 'timeout' : 'unknown', setUp } = findSign(text, AZURE_SIGNS) ?? {};
  const hasRun = log?.of === 'command' && log.excerpt !== '';
  return { cause, reason, ...(setUp && !hasRun && { setUp }) };
}

/** Shortens a message by cutting out its middle. Azure quotes a program's traceback, of which the end matters most. */
function bothEnds(message: string): string {
  const half = MAX_MESSAGE_LENGTH / 2;
  return message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, half - 1)}…${message.slice(-half)}` : message;
}

/** A failure whose reason could not be read. Its one line is not shortened, since that would cut off the remedy. */
function unexplained(cause: Failure['cause'], ended: string, refusal: string): Failure {
  const message = `The job ${ended}, and the reason could not be read. ${refusal}`;
  return { cause, message, reason: message };
}

function diagnoseCancel(attempt: Attempt, evidence: Evidence, now: number): Failure {
  if (attempt.cancel?.why === 'stuck') return { cause: 'stuck', message: attempt.stuck ?? 'The job was stuck.' };
  if (attempt.cancel) return { cause: 'canceled', message: 'Canceled on request.' };
  const { codes, warnings = '', refusal } = evidence;
  const message = bothEnds(evidence.message ?? '');
  const log = evidence.log?.excerpt || undefined;
  const said = withoutNames(`${codes.join(' ')} ${whoseFailure(message).azureSays}`);
  // A warning of preemption does not count: it stays on a job that was restarted in place.
  if (PREEMPTED.pattern.test(said)) return { cause: 'preempted', message: message || 'The job was preempted.', log };
  if (TIME_LIMIT.test(`${said} ${withoutNames(warnings)}`) || reachedLimit(attempt, evidence, now)) {
    const limit = attempt.limitMs ? ` of ${msToWords(attempt.limitMs)}` : '';
    return { cause: 'timeout', message: `The job reached its time limit${limit}.`, log };
  }
  if (refusal && !evidence.createdAt) return unexplained('canceled', 'was canceled in Azure ML', refusal);
  return { cause: 'canceled', message: `Someone canceled the job in Azure ML. ${message}`.trim(), log };
}

/**
 * Whether a canceled job seems to have run out of time. Azure cancels a job at its limit, and nothing documented marks
 * it. Whether time in the queue counts is unknown.
 */
function reachedLimit(attempt: Attempt, evidence: Evidence, now: number): boolean {
  const { limitMs } = attempt;
  if (!limitMs) return false;
  const endedAt = evidence.endedAt ?? attempt.statusAt ?? now;
  const startedAt = evidence.startedAt ?? attempt.startedAt ?? endedAt;
  const slackMs = Math.min(Math.max(limitMs / 50, SECOND / 2), 2 * MINUTE);
  const overshootMs = endedAt - (evidence.createdAt ?? attempt.recordedAt) - limitMs;
  return endedAt - startedAt >= limitMs - slackMs || Math.abs(overshootMs) <= slackMs;
}
