import { useEffect, useRef, useState } from 'preact/hooks';
import { readJson, Silence } from './service.ts';
import { shared } from './shared.ts';
import { instant } from './words.ts';

const PAUSE_MS = 2000;
/** A slow answer is asked for less often, so that one tab takes no more than a fifth of a process's time. */
const PAUSE_PER_MS_TAKEN = 4;
const LONGEST_PAUSE_MS = 15_000;
/** A late answer is still waited for, but the page no longer passes for live. */
const LATE_MS = 5000;
const GIVE_UP_MS = 120_000;
const ACTED = 'amlherd:acted';

export interface Live<T> {
  /** The last answer. It stays through an outage. */
  value?: T | undefined;
  /** The value answers an earlier path. It is dropped if the new one fails or is late. */
  isOutdated?: boolean;
  /** What went wrong, unless that is the silence which `unanswered` tells of. */
  trouble?: string | undefined;
}

/** For each part of the page that gets no answer, when it had its last. */
export const unanswered = shared<Map<object, number>>(new Map());

function noteUnanswered(part: object, since: number | undefined): void {
  const parts = new Map(unanswered.get());
  if (parts.get(part) === since) return;
  if (since === undefined) parts.delete(part);
  else parts.set(part, since);
  unanswered.set(parts);
}

/** Makes everything on the page poll again now. */
export const readAgain = (): boolean => dispatchEvent(new Event(ACTED));

interface Reading<T> {
  /** `last` is the answer before, if there was one for this path. */
  read?(path: string, signal: AbortSignal, last?: T): Promise<T>;
  /** What to say of a late answer, where the app must ask someone else for it and may not be at fault. */
  ifLate?: string;
}

/** Reads `path` again and again while the tab can be seen, and seldom if `isSettled`. */
export function useLive<T>(path: string, isSettled = false, { read = readJson, ifLate }: Reading<T> = {}): Live<T> {
  const [live, setLive] = useState<Live<T> & { path: string }>({ path });
  const answer = useRef<{ path: string; value: T; at: number } | undefined>(undefined);
  useEffect(() => {
    const last = () => (answer.current?.path === path ? answer.current : undefined);
    let timers: number[] = [];
    let reading: AbortController | undefined;

    function show(error?: Error): void {
      const { value, at } = last() ?? {};
      const isSilent = error instanceof Silence && at !== undefined;
      const age = at === undefined ? '' : ` What is shown is from ${instant(at)}.`;
      noteUnanswered(answer, isSilent ? at : undefined);
      setLive({ path, value, trouble: error && !isSilent ? error.message + age : undefined });
    }
    // A browser has few connections to a host, and reads that hang must leave some for the user's actions.
    function stop(): void {
      timers.forEach(clearTimeout);
      reading?.abort();
      reading = undefined;
    }
    async function poll(): Promise<void> {
      stop();
      if (document.hidden) return;
      const [own, began] = [new AbortController(), performance.now()];
      reading = own;
      timers = [
        setTimeout(() => show(ifLate ? new Error(ifLate) : last() && new Silence()), LATE_MS),
        setTimeout(() => own.abort(), GIVE_UP_MS),
      ];
      const news = await read(path, own.signal, last()?.value).then(
        (value) => ({ path, value, at: Date.now() }),
        (error: Error) => error,
      );
      if (reading !== own) return;
      stop();
      if (!(news instanceof Error)) answer.current = news;
      show(news instanceof Error ? news : undefined);
      const pauseMs = Math.max(PAUSE_MS, (performance.now() - began) * PAUSE_PER_MS_TAKEN);
      const isQuiet = isSettled && !(news instanceof Silence);
      timers = [setTimeout(poll, isQuiet ? LONGEST_PAUSE_MS : Math.min(pauseMs, LONGEST_PAUSE_MS))];
    }

    const done = new AbortController();
    for (const event of ['visibilitychange', ACTED]) addEventListener(event, poll, { signal: done.signal });
    void poll();
    return () => {
      done.abort();
      stop();
      noteUnanswered(answer, undefined);
    };
  }, [path, isSettled, read]);
  return live.path === path ? live : { value: live.value, isOutdated: true };
}
