import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Trouble } from './parts.tsx';
import { call } from './service.ts';
import { useLive } from './use-live.ts';
import { figure } from './words.ts';

const TAIL_BYTES = 64_000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours and cursor moves mean nothing here
const TERMINAL_CODES = /\x1b\[[\d;?]*[a-z]/gi;

async function readTail(path: string): Promise<{ text: string; size: number }> {
  const response = await call(path, { headers: { range: `bytes=-${TAIL_BYTES}` } });
  const text = (await response.text()).replace(TERMINAL_CODES, '').replace(/\r+\n?/g, '\n');
  return { text, size: Number(response.headers.get('x-log-size')) };
}

interface LogProps {
  path: string;
  hasEnded: boolean;
  /** The last lines, which the ledger has of a failed attempt even when the workspace is out of reach. */
  kept: string | undefined;
}

/** The end of a log. It follows what is added, unless the reader has scrolled up. */
export function Log({ path, hasEnded, kept }: LogProps): JSX.Element {
  const { value: tail, trouble } = useLive(path, hasEnded, readTail);
  const text = tail?.text || kept;
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  const onScroll = (): void => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8;
  };
  return (
    <>
      <Trouble text={trouble} />
      {tail && tail.size > TAIL_BYTES && (
        <p class="muted">
          The last {figure(TAIL_BYTES)} of {figure(tail.size)} bytes. <code>amlherd logs</code> prints them all.
        </p>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <pre ref={box} class="log" tabIndex={0} onScroll={onScroll}>
        {text || <span class="muted">{tail ? 'The log is empty.' : '…'}</span>}
      </pre>
    </>
  );
}
