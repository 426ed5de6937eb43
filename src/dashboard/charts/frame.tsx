import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { linkToItem } from '../place.ts';
import { CHARACTERS_PER_TICK, type Scale, type Tick } from './scale.ts';

/** The width of a label's character, on the wide side. */
const CHARACTER_PX = 7.5;

interface FrameProps {
  /** What the chart shows, for those who cannot see it. */
  label: string;
  across: Pick<Scale, 'ticks'>;
  up: Tick[];
  /** Hears how far across the pointer is, from 0 to 1, and nothing when it leaves. */
  onPoint?(share?: number): void;
  children: ComponentChildren;
}

export const percent = (share: number): string => `${(share * 100).toFixed(2)}%`;

/** As many ticks as have room for their labels, in a width of so many characters. */
function ticksWithin({ ticks }: FrameProps['across'], characters: number): Tick[] {
  const count = Math.max(2, Math.min(8, Math.floor(characters / CHARACTERS_PER_TICK)));
  // One tick alone gives no scale.
  const all = ticks(ticks(count).length < 2 ? 2 * count : count);
  const areApart = (a: Tick, b: Tick | undefined): boolean =>
    !b || (b.share - a.share) * characters >= (a.label.length + b.label.length) / 2 + 0.5;
  for (let every = 1; ; every++) {
    const shown = all.filter((_, at) => at % every === 0);
    if (shown.every((tick, at) => areApart(tick, shown[at + 1]))) return shown;
  }
}

/** Axes around a drawing. Everything is placed in percent, so the browser fits it to any width. */
export function Frame({ label, across, up, onPoint, children }: FrameProps): JSX.Element {
  const drawing = useRef<SVGSVGElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setWidth(drawing.current?.clientWidth ?? 0));
    if (drawing.current?.parentElement) observer.observe(drawing.current.parentElement);
    return () => observer.disconnect();
  }, []);
  const point = ({ clientX, currentTarget }: PointerEvent): void => {
    onPoint?.(Math.max(0, Math.min(1, (clientX - (currentTarget as Element).getBoundingClientRect().left) / width)));
  };
  const widest = Math.max(2, ...up.map((tick) => tick.label.length));
  return (
    <div class="frame" style={{ paddingLeft: `${widest + 1.5}ch` }}>
      <svg ref={drawing} role="img" aria-label={label} onPointerMove={point} onPointerLeave={() => onPoint?.()}>
        {up.map(({ share, label }) => (
          <g key={share}>
            <line class="grid" x2="100%" y1={percent(1 - share)} y2={percent(1 - share)} />
            <text x="-8" y={percent(1 - share)} dy="0.35em" text-anchor="end">
              {label}
            </text>
          </g>
        ))}
        {ticksWithin(across, width / CHARACTER_PX).map(({ share, label }) => (
          <g key={share}>
            <line class="grid" x1={percent(share)} x2={percent(share)} y2="100%" />
            <text x={percent(share)} y="100%" dy="1.5em" text-anchor="middle">
              {label}
            </text>
          </g>
        ))}
        {children}
      </svg>
    </div>
  );
}

interface LineProps {
  /** Shares across and up. */
  through: [number, number][];
  item: number;
  title: string;
  tone?: string;
  isLeader: boolean;
  opacity?: number;
}

/** An item's line, which opens it. It goes inside `Lines`. */
export function Line({ through, item, title, tone = 'active', isLeader, opacity }: LineProps): JSX.Element {
  const points = through.map(([across, up]) => `${across.toFixed(4)} ${(1 - up).toFixed(4)}`);
  // The first point is given twice, so that a line of one point shows as a dot.
  const path = `M${points[0]}L${points.join('L')}`;
  return (
    <a href={linkToItem(item)} tabindex={-1}>
      <title>{title}</title>
      <path
        d={path}
        data-tone={tone}
        class={isLeader ? 'leader' : points.length === 1 ? 'dot' : undefined}
        stroke-opacity={opacity}
      />
    </a>
  );
}

export function Lines({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <svg class="lines" viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
      {children}
    </svg>
  );
}
