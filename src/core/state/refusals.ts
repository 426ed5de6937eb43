// What Azure will not do for a batch. None of these stops it, and each leaves its owner with less than they expect.
import { type Item, liveAttempt } from './item.ts';

/** One example of each kind, in words that include the remedy. */
export interface Refusals {
  /** A live job is not being canceled. */
  cancel?: string;
  /** Why a job failed could not be read, so its retry was decided blind. */
  reason?: string;
  metric?: string;
}

export function refusalsOf(items: Item[]): Refusals | undefined {
  const refusals: Refusals = {};
  for (const item of items) {
    refusals.cancel ??= liveAttempt(item)?.cancel?.refusal;
    refusals.reason ??= item.attempts.slice(item.budgetFrom).find(({ end }) => end?.refusal)?.end?.refusal;
    refusals.metric ??= item.reading?.refusal;
  }
  return Object.values(refusals).some(Boolean) ? refusals : undefined;
}

export function refusalsInWords(ofPages: (Refusals | undefined)[]): string[] | undefined {
  const [cancel, reason, metric] = (['cancel', 'reason', 'metric'] as const).map(
    (kind) => ofPages.find((refusals) => refusals?.[kind])?.[kind],
  );
  const said = [
    cancel && `Jobs could not be canceled: ${cancel}`,
    reason && `Why jobs failed could not be read: ${reason}`,
    metric &&
      `The metric ${metric.replace(/\.?$/, '.')} Afterwards \`retry\` reads it again, and reruns no job that succeeded.`,
  ].flatMap((sentence) => sentence || []);
  return said.length > 0 ? said : undefined;
}
