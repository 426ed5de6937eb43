import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Trouble } from './parts.tsx';
import { keepKey } from './service.ts';

export function KeyForm({ refusal }: { refusal: string | undefined }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.focus(), []);
  const [key, setKey] = useState('');
  const submit = (event: Event): void => {
    event.preventDefault();
    keepKey(key, 'typed');
  };
  return (
    <form class="card key" onSubmit={submit}>
      <h1>Enter the key</h1>
      <p class="muted">
        It is a key of the Function app, or the one that <code>amlherd serve</code> printed, or the end of the address
        that <code>amlherd open</code> printed. It is kept until this tab is closed.
      </p>
      <Trouble text={refusal} />
      <input
        ref={field}
        type="password"
        aria-label="Key"
        placeholder="Key"
        autocomplete="off"
        required
        value={key}
        onInput={({ currentTarget }) => setKey(currentTarget.value)}
      />
      <button type="submit" class="primary">
        Open
      </button>
    </form>
  );
}
