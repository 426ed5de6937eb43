// A comparison of two batches as rows, and in a few words.

import type { Summary } from '../../core/views/types.ts';
import { clean } from '../../support/printable.ts';
import { CHANGES, type Change, type Compared, type Comparison } from '../results/compare.ts';
import { type Column, field, present } from './columns.ts';
import { showValue } from './item.ts';
import { showNumber } from './leaders.ts';
import { alsoAndJob, fields, type Names, paramColumns } from './results.ts';
import { figure, paint, type Style } from './text.ts';

const STYLES: Partial<Record<Change, Style>> = { newly_failed: 'red', worse: 'red', better: 'green', fixed: 'green' };

const showChange = (change: Change, prefix = ''): string =>
  paint(STYLES[change] ?? 'dim', prefix + change.replace('_', ' '));

/** The value of an item that succeeded with one, and otherwise its state. */
const showOutcome = (outcome: Pick<Comparison, 'state' | 'metric'> | null): string =>
  (outcome?.state === 'succeeded' && showNumber(outcome.metric)) || (outcome?.state ?? '');

export const comparisonForPeople = ({ metric }: Summary, names: Names): Column<Comparison>[] =>
  present<Comparison>([
    ['CHANGE', ({ change }) => showChange(change)],
    ['ITEM', ({ item }) => String(item ?? '')],
    ['BEFORE', ({ before }) => showOutcome(before)],
    [metric ? clean(metric.name) : 'STATE', showOutcome],
    metric && ['DELTA', ({ delta }) => (delta ? `${delta > 0 ? '+' : ''}${showNumber(delta)}` : '')],
    ...alsoAndJob(names),
    ...paramColumns(names),
    ['CAUSE', ({ remark = '' }) => clean(remark)],
  ]);

export const comparisonForPrograms = ({ metric, stages }: Summary, names: Names): Column<Comparison>[] =>
  fields<Comparison>({ metric: metric && { ...metric, mean_over: [] }, stages }, names, ({ params }) => params, [
    field('change', ({ change }) => change),
    field('delta', ({ delta }) => delta),
    field('before_item', ({ before }) => before?.item),
    field('before_state', ({ before }) => before?.state),
    field('before_metric', ({ before }) => before?.metric),
    field('remark', ({ remark }) => remark),
  ]);

export function comparisonInWords({ rows, settings }: Compared, earlier: string): string {
  const counts = CHANGES.flatMap((change) => {
    const count = rows.filter((row) => row.change === change).length;
    return count > 0 ? showChange(change, `${figure(count)} `) : [];
  });
  const changed = settings.map(({ name, before, after }) => `${clean(name)} ${showValue(before)}→${showValue(after)}`);
  return `Against ${earlier}${changed.length > 0 ? ` (${changed.join(', ')})` : ''}: ${counts.join(', ') || 'no items'}.`;
}
