import type { ComponentChildren, JSX } from 'preact';
import { useCallback, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Trouble } from '../parts.tsx';
import { useLive } from '../use-live.ts';
import { figure } from '../words.ts';
import { readBefore, readOn, readWhole, type Stretch, type Tail } from './stretches.ts';

export const LATE = 'The log is slow to come from the workspace.';

interface LogProps {
  path: string;
  fileName: string;
  hasEnded: boolean;
  /** The last lines, which the ledger has of a failed attempt even when the workspace is out of reach. */
  kept: string | undefined;
  /** Controls that stand beside its own. */
  children: ComponentChildren;
}

/** A log, from its end. It follows what is added, unless the reader has scrolled up or selected some of it. */
export function Log({ path, fileName, hasEnded, kept, children }: LogProps): JSX.Element {
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  const isFollowing = (): boolean => {
    const { isCollapsed = true, anchorNode = null } = getSelection() ?? {};
    return isAtEnd.current && (isCollapsed || !box.current?.contains(anchorNode));
  };
  const read = useCallback(
    (at: string, signal: AbortSignal, last?: Tail) => readOn(at, signal, last, isFollowing()),
    [],
  );
  const { value: tail, trouble } = useLive(path, hasEnded, { read, ifLate: LATE });
  useLayoutEffect(() => {
    if (isFollowing()) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [tail, kept]);
  const onScroll = (): void => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8;
  };

  const [loaded, setLoaded] = useState<{ before: Stretch; stretches: Stretch[]; fromBottom: number }>();
  const earlier = loaded && loaded.before === tail?.stretches[0] ? loaded.stretches : [];
  const stretches = [...earlier, ...(tail?.stretches ?? [])];
  const from = stretches[0]?.from ?? 0;
  useLayoutEffect(() => {
    if (loaded) box.current?.scrollTo(0, box.current.scrollHeight - loaded.fromBottom);
  }, [loaded]);
  async function loadEarlier(before: Stretch): Promise<void> {
    const stretch = await readBefore(path, from);
    const { scrollHeight = 0, scrollTop = 0 } = box.current ?? {};
    setLoaded({ before, stretches: [stretch, ...earlier], fromBottom: scrollHeight - scrollTop });
  }

  const [work, setWork] = useState<{ doing?: string; trouble?: string }>({});
  async function perform(doing: string, task: () => Promise<void>): Promise<void> {
    if (work.doing) return;
    setWork({ doing });
    setWork(
      await task().then(
        () => ({}),
        ({ message }: Error) => ({ trouble: message }),
      ),
    );
  }
  async function download(): Promise<void> {
    const whole = await readWhole(path, (share) => setWork({ doing: `Downloading, ${Math.floor(share * 100)}%` }));
    const href = URL.createObjectURL(whole);
    Object.assign(document.createElement('a'), { href, download: fileName }).click();
    URL.revokeObjectURL(href);
  }

  const isPart = tail && (from > 0 || tail.to < tail.size);
  return (
    <>
      <div class="log-tools">
        {children}
        <span class="muted">{work.doing ?? (isPart && `${figure(tail.to - from)} of ${figure(tail.size)} bytes`)}</span>
        {tail && from > 0 && (
          <button type="button" onClick={() => perform('Loading…', () => loadEarlier(tail.stretches[0]))}>
            Load earlier
          </button>
        )}
        {Boolean(tail?.size) && (
          <button type="button" onClick={() => perform('Downloading', download)}>
            Download
          </button>
        )}
      </div>
      <Trouble text={work.trouble ?? trouble} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <pre ref={box} class="log" tabIndex={0} onScroll={onScroll}>
        {stretches
          .filter(({ text }) => text)
          .map(({ from, text }) => (
            <span key={from}>{text}</span>
          ))}
        <span key="open">
          {tail?.size ? tail.open : kept || <span class="muted">{tail ? 'The log is empty.' : '…'}</span>}
        </span>
      </pre>
    </>
  );
}
