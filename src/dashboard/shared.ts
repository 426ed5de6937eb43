import { useLayoutEffect, useState } from 'preact/hooks';

interface Shared<T> {
  get(): T;
  set(value: T): void;
  /** A hook: gives the value, and draws the component again when it changes. */
  use(): T;
}

/** A value that belongs to the tab, and so outlives whichever part of the page set it. */
export function shared<T>(value: T): Shared<T> {
  const listeners = new Set<(value: T) => void>();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener(next);
    },
    use() {
      const [, hear] = useState(value);
      useLayoutEffect(() => {
        listeners.add(hear);
        hear(value);
        return () => listeners.delete(hear);
      }, []);
      return value;
    },
  };
}
