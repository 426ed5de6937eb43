import { useEffect, useState } from 'preact/hooks';
import { readJson } from './service.ts';

const PAUSE_MS = 2000;
/** A slow answer is asked for less often, so that one tab takes no more than a fifth of a process's time. */
const PAUSE_PER_MS_TAKEN = 4;
const LONGEST_PAUSE_MS = 15_000;
const ACTED = 'amlherd:acted';

export interface Live<T> {
  /** The last answer. It stays through an outage, and while the answer to a new path is on its way. */
  value?: T | undefined;
  trouble?: string | undefined;
}

/** Makes everything on the page poll again now. */
export const readAgain = (): boolean => dispatchEvent(new Event(ACTED));

/** Reads `path` again and again while the tab can be seen, and seldom if `isSettled`. */
export function useLive<T>(path: string, isSettled = false, read: (path: string) => Promise<T> = readJson): Live<T> {
  const [live, setLive] = useState<Live<T>>({});
  useEffect(() => {
    let timer: number | undefined;
    let latest = 0;
    async function poll(): Promise<void> {
      clearTimeout(timer);
      if (document.hidden) return;
      const [turn, began] = [++latest, performance.now()];
      const news = await read(path).then(
        (value): Live<T> => ({ value, trouble: undefined }),
        (error: Error): Live<T> => ({ trouble: error.message }),
      );
      if (turn !== latest) return;
      setLive((old) => ({ ...old, ...news }));
      const pauseMs = Math.max(PAUSE_MS, (performance.now() - began) * PAUSE_PER_MS_TAKEN);
      timer = setTimeout(poll, isSettled ? LONGEST_PAUSE_MS : Math.min(pauseMs, LONGEST_PAUSE_MS));
    }
    const done = new AbortController();
    for (const event of ['visibilitychange', ACTED]) addEventListener(event, poll, { signal: done.signal });
    void poll();
    return () => {
      latest++;
      done.abort();
      clearTimeout(timer);
    };
  }, [path, isSettled, read]);
  return live;
}
