import { partsIn } from '../../core/views/parts.ts';
import { type FailureGroup, isFinished, type Summary } from '../../core/views/types.ts';
import { clean } from '../../support/printable.ts';
import {
  barLine,
  commandLines,
  countsLine,
  failureLines,
  nextCommands,
  notReusedLines,
  remarks,
  setbackLine,
  thenLines,
  titleLine,
} from './batch.ts';
import { costLines, targetLines } from './cost.ts';
import { leaderLines } from './leaders.ts';
import { stageLines } from './stages.ts';
import { fit, indent, paint, paragraphs } from './text.ts';

const RETRIES_SHOWN = 5;

interface ReportOptions {
  now: number;
  width: number;
  /** Whether to list the retries. It is false where they have just been printed, line by line. */
  withRetries: boolean;
}

/** All that there is to say about a batch: what `status` shows, and what `run` ends with. */
export function reportLines(summary: Summary, groups: FailureGroup[], options: ReportOptions): string[] {
  const { now, width, withRetries } = options;
  const { state, counts, tolerate, setbacks } = summary;
  const bar = isFinished(state) ? [] : [barLine(counts, width)];
  const isTolerated = state === 'succeeded' && counts.failed + counts.canceled > 0;
  const tolerated = isTolerated
    ? ` (within ${summary.stages ? "each stage's tolerance" : `the tolerance of ${tolerate}`})`
    : '';
  const retries = withRetries ? setbacks.filter(({ decision }) => /^(retrying|waiting)/.test(decision)) : [];
  const retryLines = indent(retries.slice(-RETRIES_SHOWN).map(setbackLine)).map((line) => fit(line, width));
  return paragraphs(
    [
      titleLine(summary, now),
      ...bar,
      countsLine(summary) + tolerated,
      ...stageLines(summary, width),
      ...thenLines(summary, width),
      ...costLines(summary, width),
      ...remarks(summary, width),
      ...(summary.warnings ?? []).map((line) => `${paint('yellow', 'warning:')} ${clean(line)}`),
    ],
    retries.length > 0 ? [paint('bold', 'Latest retries'), ...retryLines] : [],
    targetLines(summary, width),
    notReusedLines(summary, width),
    failureLines(groups, width),
    ...partsIn(summary).map((part) => leaderLines(part, width)),
    [paint('bold', 'Next'), ...commandLines(nextCommands(summary, groups), width)],
  );
}
