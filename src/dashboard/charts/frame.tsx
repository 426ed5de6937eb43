import type { ComponentChildren, JSX } from 'preact';
import type { Tick } from './scale.ts';

interface FrameProps {
  /** What the chart shows, for those who cannot see it. */
  label: string;
  across: Tick[];
  up: Tick[];
  /** Hears how far across the pointer is, from 0 to 1, and nothing when it leaves. */
  onPoint?(share?: number): void;
  children: ComponentChildren;
}

export const percent = (share: number): string => `${(share * 100).toFixed(2)}%`;

/** Axes around a drawing. Everything is placed in percent, so the browser fits it to any width. */
export function Frame({ label, across, up, onPoint, children }: FrameProps): JSX.Element {
  const point = ({ clientX, currentTarget }: PointerEvent): void => {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    onPoint?.(Math.max(0, Math.min(1, (clientX - left) / width)));
  };
  const widest = Math.max(2, ...up.map((tick) => tick.label.length));
  return (
    <div class="frame" style={{ paddingLeft: `${widest + 1.5}ch` }}>
      <svg role="img" aria-label={label} onPointerMove={point} onPointerLeave={() => onPoint?.()}>
        {up.map(({ share, label }) => (
          <g key={share}>
            <line class="grid" x2="100%" y1={percent(1 - share)} y2={percent(1 - share)} />
            <text x="-8" y={percent(1 - share)} dy="0.35em" text-anchor="end">
              {label}
            </text>
          </g>
        ))}
        {across.map(({ share, label }) => (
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
