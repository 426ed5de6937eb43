// The leaderboard: in the live view, in `status`, and at the end of `run`.

import { nameOfItem } from '../../core/batch/ids.ts';
import type { Part } from '../../core/views/parts.ts';
import { type GroupView, isFinished, type Summary } from '../../core/views/types.ts';
import { clean } from '../../support/printable.ts';
import { showChoice } from './item.ts';
import { fit, indent, paint, plural, table, wrap } from './text.ts';

type Leader = NonNullable<Summary['leaders']>[number];

/** Shows six digits, unless that would round the whole part. JSON and CSV have every digit. */
export function showNumber(value: number | null | undefined): string {
  if (value === null || value === undefined) return '';
  return String(Math.abs(value) >= 1e6 ? Math.round(value) : Number(value.toPrecision(6)));
}

export function showMean({ mean, spread, count, of }: GroupView): string {
  const give = spread === null ? '' : ` ± ${Number(spread.toPrecision(2))}`;
  return `${showNumber(mean)}${give}${count < of ? ` (${count} of ${of})` : ''}`.trim();
}

function cellsOf(
  { item, jobLabel, params, metric, group }: Leader,
  { metric: ranked, stage }: Part,
): [string, string, string] {
  const own = Object.entries(params).filter(([name]) => !ranked?.mean_over?.includes(name));
  return [
    group ? showMean(group) : showNumber(metric),
    `item ${nameOfItem({ stage, item })}`,
    showChoice(jobLabel, Object.fromEntries(own)),
  ];
}

export function leaderLines(summary: Part, width: number): string[] {
  const { metric, leaders = [], unranked } = summary;
  if (!metric) return [];
  const over = metric.mean_over?.length ? `, as the mean over ${metric.mean_over.join(' and ')}` : '';
  const title = `Best by ${metric.goal === 'minimize' ? 'lowest' : 'highest'} ${metric.name}${over}`;
  const rows = leaders.map((leader, at) => {
    const [value, item, params] = cellsOf(leader, summary);
    return [`${at + 1}.`, at === 0 ? paint('green', value) : value, paint('dim', item), params];
  });
  const lacking = unranked && `No ${metric.name} for ${plural(unranked.count, 'succeeded item')}. ${unranked.example}`;
  return [
    ...(rows.length > 0 ? [paint('bold', clean(title)), ...indent(table(rows))].map((line) => fit(line, width)) : []),
    ...(lacking ? wrap(clean(lacking), width).map((line) => paint('yellow', line)) : []),
  ];
}

/**
 * News of the leader for a log, where a line is worth printing only when it changes. The closing report says the rest.
 */
export function leaderNews(summary: Part): string[] {
  const { metric, leaders: [leader] = [], unranked, state } = summary;
  if (!metric || isFinished(state)) return [];
  const [value, item, params] = leader ? cellsOf(leader, summary) : [];
  return [
    ...(leader ? [`best so far: ${clean(metric.name)} ${value}, ${item} ${params}`.trimEnd()] : []),
    ...(unranked ? [clean(unranked.example)] : []),
  ];
}
