/** All waiting and all timestamps go through a clock, so that tests and simulations can supply a virtual one. */
export interface Clock {
  /** Milliseconds since 1970. */
  now(): number;
  /** Resolves after `ms`, or as soon as `signal` aborts. It never rejects. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (ms, signal) =>
    new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      const wake = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', wake);
        resolve();
      };
      const timer = setTimeout(wake, Math.max(0, ms));
      signal?.addEventListener('abort', wake);
    }),
};

/** For measuring pauses within one process. It reads the clock, but leaves out any step back. */
export function forwardOnly(clock: Clock): () => number {
  let [last, lostMs] = [clock.now(), 0];
  return () => {
    const now = clock.now();
    lostMs += Math.max(0, last - now);
    last = now;
    return now + lostMs;
  };
}
