// What a batch costs, and how each of its targets stands.

import { moneyInWords } from '../../core/batch/prices.ts';
import { moneyLine, targetStateInWords } from '../../core/views/money.ts';
import type { Summary, TargetView } from '../../core/views/types.ts';
import { clean } from '../../support/printable.ts';
import { fit, indent, paint, plural, table, timeOfDay, wrap } from './text.ts';

export function costLines(summary: Summary, width: number): string[] {
  const line = moneyLine(summary);
  return line ? wrap(`Cost: ${line}`, width) : [];
}

function stateOf(target: TargetView, summary: Summary): string {
  const until = target.until && !summary.endedAt ? ` until ${timeOfDay(target.until)}` : '';
  return paint(target.state === 'well' ? 'green' : 'yellow', targetStateInWords(target, summary) + until);
}

export function targetLines(summary: Summary, width: number): string[] {
  const { targets = [], currency } = summary;
  const rows = table(
    targets.map((target) => [
      target.compute,
      stateOf(target, summary),
      `${target.live} of ${plural(target.slots, 'slot')}`,
      plural(target.jobs, 'job'),
      target.cost === null ? paint('dim', 'price unknown') : `about ${moneyInWords(target.cost, currency)}`,
    ]),
  );
  const lines = targets.flatMap(({ reason }, at) => [
    fit(rows[at] ?? '', width - 2),
    ...indent(reason ? wrap(clean(reason), width - 4) : []),
  ]);
  return lines.length > 0 ? [paint('bold', 'Targets'), ...indent(lines)] : [];
}

/** For a log, where a line is printed only when it changes. */
export const targetNews = ({ targets = [] }: Summary): string[] =>
  targets.flatMap(({ compute, reason }) => (reason ? `${compute} is unwell: ${clean(reason)}` : []));
