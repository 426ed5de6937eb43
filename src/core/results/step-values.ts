import type { Series } from './reading.ts';

const NAMES_SHOWN = 10;

const listOf = (steps: { name: string }[]): string =>
  [...steps.slice(0, NAMES_SHOWN).map(({ name }) => name), ...(steps.length > NAMES_SHOWN ? ['…'] : [])].join(', ');

/** The series of the one step that has the measure. A step that could not be read may have it too, so it leaves a doubt. */
export function ofOneStep(measure: string, found: { name: string; series: Series }[]): Series {
  const having = found.filter(({ series }) => series.kind === 'values');
  if (having.length > 1) {
    const reason = `Several steps have ${measure}: ${listOf(having)}. Choose one with "step" under "metric".`;
    return { kind: 'none', reason, isWhole: true };
  }
  const unreadable = found.find(({ series }) => series.kind === 'unreadable');
  if (unreadable) return unreadable.series;
  const isWhole = found.every(({ series }) => series.kind !== 'unreadable' && series.isWhole);
  if (having[0]?.series.kind === 'values') return { ...having[0].series, isWhole };

  const stepsByReason = new Map<string, typeof found>();
  for (const step of found) {
    const reason = step.series.kind === 'none' ? step.series.reason : '';
    stepsByReason.set(reason, [...(stepsByReason.get(reason) ?? []), step]);
  }
  const reasons = [...stepsByReason].map(([reason, steps]) => `In ${listOf(steps)}: ${reason}`);
  return { kind: 'none', reason: reasons.slice(0, NAMES_SHOWN).join(' ') };
}

export const noSuchStep = (wanted: string, steps: { name: string }[]): Series => ({
  kind: 'none',
  reason: `The pipeline ran no step named ${wanted}. It ran: ${listOf(steps)}.`,
});
