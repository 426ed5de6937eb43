// The small pieces that every page is made of. A state's colour comes from its `data-tone`.
import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import type { Counts } from '../core/state/totals.ts';
import { linkToItem } from './place.ts';
import { figure } from './words.ts';

export const STATES_IN_BAR = ['succeeded', 'stopped', 'failed', 'canceled', 'active', 'waiting'] as const;

export const countEnded = ({ total, waiting, active }: Counts): number => total - waiting - active;

export function Badge({ state }: { state: string }): JSX.Element {
  return (
    <span class="badge" data-tone={state}>
      {state}
    </span>
  );
}

export function ProgressBar({ counts }: { counts: Counts }): JSX.Element {
  const states = STATES_IN_BAR.filter((state) => counts[state] > 0);
  const label = states.map((state) => `${figure(counts[state])} ${state}`).join(', ');
  return (
    <div class="bar" role="img" aria-label={label} title={label}>
      {states.map((state) => (
        <span key={state} data-tone={state} style={{ flexGrow: counts[state] }} />
      ))}
    </div>
  );
}

export function Legend({ entries }: { entries: [tone: string, label: ComponentChildren][] }): JSX.Element {
  return (
    <ul class="legend">
      {entries.map(([tone, label]) => (
        <li key={tone} data-tone={tone}>
          {label}
        </li>
      ))}
    </ul>
  );
}

const ITEMS_LINKED = 5;

/** The first few of `count` items, and a link to `all` of them if there is one. */
export function ItemLinks({ count, items, all }: { count: number; items: number[]; all?: string }): JSX.Element {
  const shown = items.slice(0, ITEMS_LINKED);
  return (
    <span class="items muted">
      {count === 1 ? 'item' : 'items'}
      {shown.map((item) => (
        <a key={item} href={linkToItem(item)} aria-label={`Item ${item}`}>
          {item}
        </a>
      ))}
      {count > 1 && all ? (
        <>
          · <a href={all}>all {figure(count)}</a>
        </>
      ) : (
        count > shown.length && <span>and {figure(count - shown.length)} more</span>
      )}
    </span>
  );
}

interface CardProps {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, aside, children }: CardProps): JSX.Element {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        <div class="muted">{aside}</div>
      </header>
      {children}
    </section>
  );
}

export function Trouble({ text }: { text: string | undefined }): JSX.Element | null {
  return text ? (
    <p class="notice" data-tone="failed" role="alert">
      {text}
    </p>
  ) : null;
}

export function Loading({ trouble }: { trouble: string | undefined }): JSX.Element {
  return trouble ? <Trouble text={trouble} /> : <p class="empty">Loading…</p>;
}

interface DialogProps {
  kind: 'drawer' | 'question';
  label: string;
  onClose(): void;
  children: ComponentChildren;
}

/** A modal dialog. The browser keeps the focus inside it, closes it on Escape, and puts the focus back. */
export function Dialog({ kind, label, onClose, children }: DialogProps): JSX.Element {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      class={kind}
      aria-label={label}
      closedby="any"
      onClose={({ currentTarget }) => currentTarget.isConnected && onClose()}
    >
      {children}
    </dialog>
  );
}
