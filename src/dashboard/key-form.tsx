import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Trouble } from './parts.tsx';
import { keepKey, wasKeyRefused } from './service.ts';

export function KeyForm(): JSX.Element {
  const [key, setKey] = useState('');
  const submit = (event: Event): void => {
    event.preventDefault();
    keepKey(key);
  };
  return (
    <form class="card key" onSubmit={submit}>
      <h1>Enter the key</h1>
      <p class="muted">
        It is a key of the Function app, or the one that <code>amlherd serve</code> printed, or the end of the address
        that <code>amlherd open</code> printed. It is kept until this tab is closed.
      </p>
      <Trouble text={wasKeyRefused() ? 'That key was refused.' : undefined} />
      <input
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
