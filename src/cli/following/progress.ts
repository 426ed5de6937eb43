// What a followed batch looks like: a live region in a terminal, and plain lines in a pipe.

import { MINUTE, msToWords, SECOND } from '../../core/base/time.ts';
import { partsIn } from '../../core/views/parts.ts';
import { isFinished, type Summary } from '../../core/views/types.ts';
import { note, openLive, widthOf } from '../output.ts';
import {
  barLine,
  countDone,
  countsLine,
  remarks,
  type Setback,
  setbackLine,
  thenNews,
  titleLine,
} from '../show/batch.ts';
import { costLines, targetLines, targetNews } from '../show/cost.ts';
import { leaderLines, leaderNews } from '../show/leaders.ts';
import { stageLines, stageNews } from '../show/stages.ts';
import { figure, timeOfDay } from '../show/text.ts';

const SETBACKS_SHOWN = 5;

export type Progress = (summary: Summary, now: number) => void;

export async function openProgress(first: Summary, began: number): Promise<Progress> {
  const timeLeft = estimator();
  const draw = await openLive();
  if (!draw) return plainProgress(first, began, timeLeft);
  return (summary, now) => {
    const width = widthOf(process.stderr);
    const bar = barLine(summary.counts, width, timeLeft(summary, now));
    const setbacks = summary.setbacks.slice(-SETBACKS_SHOWN).map(setbackLine);
    draw([
      titleLine(summary, now),
      bar,
      countsLine(summary),
      ...stageLines(summary, width),
      ...thenNews(summary),
      ...costLines(summary, width - 1),
      ...targetLines(summary, width),
      ...remarks(summary, width - 1),
      ...setbacks,
      ...leaderLines(partsIn(summary).findLast(({ best }) => best) ?? summary, width),
    ]);
  };
}

/** A line for each change. Counts come ever more rarely as time passes, so that a weekend's log stays readable. */
function plainProgress(first: Summary, began: number, timeLeft: Estimate): Progress {
  const keyOf = ({ stage, item, attempt }: Setback): string => `${stage}/${item}/${attempt}`;
  // A batch that was just reopened still has the counts that it ended with, and one that adopts has none yet.
  const stale = countDone(first.counts) === first.counts.total ? countsLine(first) : '';
  let told = { setbacks: first.setbacks.map(keyOf), remarks: [''], counts: stale, state: first.state, at: 0 };
  return (summary, now) => {
    const { state, counts, setbacks } = summary;
    const said = [
      ...remarks(summary, Infinity),
      ...partsIn(summary).flatMap(leaderNews),
      ...stageNews(summary),
      ...targetNews(summary),
      ...thenNews(summary),
    ];
    const left = timeLeft(summary, now);
    const news = said.filter((remark) => !told.remarks.includes(remark));
    const isDue = now - told.at >= Math.min(MINUTE, Math.max(SECOND, (now - began) / 20));
    if (!isFinished(state) && (state !== told.state || (isDue && countsLine(summary) !== told.counts))) {
      told = { ...told, counts: countsLine(summary), state, at: now };
      const done = `${figure(countDone(counts))} of ${figure(counts.total)} done${left && `, ${left}`}`;
      news.push(`${state === 'paused' ? 'paused at ' : ''}${done}: ${told.counts}`);
    }
    const lines = setbacks.filter((setback) => !told.setbacks.includes(keyOf(setback))).map(setbackLine);
    note([...lines, ...news.map((line) => `${timeOfDay(now)}  ${line}`)]);
    told = { ...told, setbacks: setbacks.map(keyOf), remarks: said };
  };
}

type Estimate = (summary: Summary, now: number) => string;

/**
 * The time left, from the pace since we began to follow: the batch's age would count the hours that it lay undriven. It
 * is worked out when an item ends and counted down from there, since it would otherwise climb between endings.
 */
function estimator(): Estimate {
  let start: { done: number; at: number } | undefined;
  let last = { done: 0, endsAt: 0 };
  return ({ state, counts, reason }, now) => {
    const done = countDone(counts);
    if (!start || state !== 'running' || reason || done < last.done) {
      start = { done, at: now };
      last = { done, endsAt: 0 };
    } else if (done > last.done) {
      const msPerItem = (now - start.at) / (done - start.done);
      // The first item of a wave to end says little about the pace, since the rest of the wave may be about to end too.
      const isTelling = done - start.done >= Math.max(2, counts.active / 2);
      last = { done, endsAt: isTelling ? now + msPerItem * (counts.total - done) : 0 };
    }
    return last.endsAt - now >= SECOND ? `about ${msToWords(last.endsAt - now)} left` : '';
  };
}
