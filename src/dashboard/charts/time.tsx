// What the two charts of a batch's time share, so that they line up.
import type { JSX } from 'preact';
import { sum } from '../../core/base/objects.ts';
import { busyTime } from '../../core/views/overview/idle.ts';
import type { Overview } from '../../core/views/overview/overview.ts';
import { lasting } from '../words.ts';
import { percent } from './frame.tsx';
import { elapsed, type Scale } from './scale.ts';

/** An axis goes on a little past the last moment, or what has only just happened would have no width. */
const MARGIN = 1.03;

export const timeScale = (lengthMs: number): Scale => elapsed(lengthMs * MARGIN);

/** How long after the batch's start a time is, less what was idle. By default, its last moment. */
export const sinceStart = ({ history, idle }: Overview, at = history.at(-1)?.at ?? 0): number =>
  busyTime(idle, at) - (history[0]?.at ?? 0);

/** A dashed line wherever time was left out. */
export function Breaks({ overview, time }: { overview: Overview; time: Scale }): JSX.Element {
  return (
    <g class="breaks">
      {overview.idle.map(({ from }) => {
        const x = percent(time.shareOf(sinceStart(overview, from)));
        return <line key={from} x1={x} x2={x} y2="100%" />;
      })}
    </g>
  );
}

/** The legend's entry for those lines, if there are any. */
export const breaksInWords = ({ idle }: Overview): [tone: string, label: string][] =>
  idle.length === 0 ? [] : [['idle', `${lasting(sum(idle, ({ from, to }) => to - from))} with no attempt, left out`]];
