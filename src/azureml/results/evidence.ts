// Gathers what is known of why a job ended: from its run, from the step that failed, and from the right log.
import { stripVTControlCharacters } from 'node:util';
import { logWithReason, readLog } from '../../core/attempts/causes/logs.ts';
import type { Evidence } from '../../core/attempts/diagnose.ts';
import { failedNode } from '../../core/job/cluster/failed-node.ts';
import { isTerminal } from '../../core/state/item.ts';
import { isFailed, type Send } from '../transport/data-planes.ts';
import { type Failed, isDenied, troubleInWords } from '../transport/reply.ts';
import { readRange } from './log-range.ts';
import { errorsOf, failedStep, logNames, messageOf, type RunDetails, type Runs, stepName } from './runs.ts';

/** How much of a log's end is read: at first, and if that holds no error, as after a footer from hundreds of ranks. */
const TAIL_BYTES = [1 << 16, 1 << 20] as const;

/**
 * Gives the evidence of why a job ended, or undefined if Run History does not answer. A refusal is complete evidence,
 * since waiting would not change it.
 */
export async function gatherEvidence(
  runs: Runs,
  job: string,
  hasSteps: boolean,
  send: Send,
): Promise<Evidence | undefined> {
  const run = await runs.details(job, send);
  if (isFailed(run)) return isDenied(run) ? { complete: true, codes: [], refusal: troubleInWords(run) } : undefined;

  const steps = hasSteps && run.status === 'Failed' ? await runs.steps(job, send) : [];
  const step = isFailed(steps) ? undefined : failedStep(steps);
  const ofStep = step?.runId ? await gatherEvidence(runs, step.runId, true, send) : undefined;
  if (step && ofStep) return { ...ofStep, message: `Step ${stepName(step)}: ${ofStep.message ?? 'failed'}` };

  const canceled = run.status === 'Canceled' ? await runs.get(job, send) : {};
  const message = messageOf({ ...run, cancelationReason: isFailed(canceled) ? null : canceled.cancelationReason });
  const logged = run.status === 'Completed' ? {} : await examineLog(run, message, send);
  const isExplained = message !== '' || (isTerminal(run.status) && run.status !== 'Failed');
  const isUnanswered = [steps, canceled, logged].some((answer) => isFailed(answer) && !isDenied(answer));
  return {
    complete: isExplained && !isUnanswered && !step,
    isBehind: Boolean(run.status) && !isTerminal(run.status),
    codes: errorsOf(run).flatMap(({ code }) => code ?? []),
    message: message || undefined,
    warnings: run.warnings?.map((warning) => warning.message).join('\n'),
    ...(isFailed(logged) ? { refusal: troubleInWords(logged) } : logged),
    ...timesOf(run),
  };
}

export function timesOf(run: RunDetails): Pick<Evidence, 'createdAt' | 'startedAt' | 'endedAt'> {
  const time = (text?: string | null): number | undefined => Date.parse(text ?? '') || undefined;
  return { createdAt: time(run.createdTimeUtc), startedAt: time(run.startTimeUtc), endedAt: time(run.endTimeUtc) };
}

async function examineLog(
  run: RunDetails,
  message: string,
  send: Send,
): Promise<Pick<Evidence, 'log' | 'node'> | Failed> {
  const names = logNames(run);
  const name = logWithReason(names, message);
  if (!name) return run.denial ?? {};
  const url = run.logFiles?.[name];
  // Blob Storage takes no range counted from the end, so the first read also serves to learn the size.
  const head = await readRange(url, 0, TAIL_BYTES[0], send);
  if (isFailed(head)) return head;

  let found: Pick<Evidence, 'log' | 'node'> = {};
  for (const length of TAIL_BYTES) {
    const tail =
      head.size > head.bytes.length ? await readRange(url, Math.max(0, head.size - length), length, send) : head;
    if (isFailed(tail)) return found.log ? found : tail;
    const text = stripVTControlCharacters(tail.bytes.toString());
    const log = readLog(name, text, message);
    if (run.status !== 'Failed') return { log };
    found = { log, node: failedNode(`${head.bytes}\n${text}`, message.includes(name), names) };
    if (head.size <= length || (log.error && !log.error.isGuess)) break;
  }
  return found;
}
