import type { JSX } from 'preact';
import { dismiss, errands } from './batch/errands.ts';
import { Trouble } from './parts.tsx';
import { Silence } from './service.ts';
import { unanswered } from './use-live.ts';
import { instant } from './words.ts';

/** What must stay in sight: that the page is no longer live, and what became of the user's actions. */
export function News(): JSX.Element {
  const since = Math.min(...unanswered.use().values());
  return (
    <div class="news">
      {Number.isFinite(since) && (
        <div class="silence">
          <Trouble text={`${new Silence().message} What is shown is from ${instant(since)}.`} />
        </div>
      )}
      {errands.use().map(({ action, isAnswered, trouble }) =>
        trouble ? (
          <div key={action} class="notice" data-tone="failed">
            <p role="alert">{trouble}</p>
            <button type="button" onClick={() => dismiss(action)}>
              Dismiss
            </button>
          </div>
        ) : (
          !isAnswered && (
            <p key={action} class="notice waited" data-tone="paused" role="status">
              “{action.label}” has been sent, and has no answer yet.
            </p>
          )
        ),
      )}
    </div>
  );
}
