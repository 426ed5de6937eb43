// A line for each stage: in the live view, in a log, and in `status`.

import type { StageView, Summary } from '../../core/views/types.ts';
import { clean } from '../../support/printable.ts';
import { countsLine, paintState } from './batch.ts';
import { fit, indent, paint, table, wrap } from './text.ts';

const hasBegun = ({ startedAt }: StageView): boolean => startedAt !== undefined;

function gist(stage: StageView): string {
  if (hasBegun(stage)) return countsLine(stage);
  return stage.state === 'waiting' && stage.needs.length > 0 ? paint('dim', `after ${stage.needs.join(', ')}`) : '';
}

export function stageLines({ stages = [] }: Summary, width: number): string[] {
  const rows = table(stages.map((stage) => [stage.name, paintState(stage.state), gist(stage)]));
  const whyOf = ({ reason }: StageView): string[] => indent(reason ? wrap(clean(reason), width - 4) : []);
  return indent(stages.flatMap((stage, at) => [fit(rows[at]?.trimEnd() ?? '', width - 2), ...whyOf(stage)]));
}

/** For a log, where a line is printed only when it changes. */
export const stageNews = ({ stages = [] }: Summary): string[] =>
  stages
    .filter(({ state }) => state !== 'waiting')
    .map(({ name, state, reason }) => `${name}: ${paintState(state)}${reason ? `. ${clean(reason)}` : ''}`);
