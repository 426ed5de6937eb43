// Acting on a batch or an item. Whatever ends jobs or spends money asks first.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Overview } from '../core/views/overview/overview.ts';
import type { ItemView } from '../core/views/types.ts';
import { Dialog, Trouble } from './parts.tsx';
import { call, pathOf } from './service.ts';
import { readAgain } from './use-live.ts';
import { plural } from './words.ts';

interface Action {
  verb: 'pause' | 'resume' | 'retry' | 'cancel';
  label: string;
  question?: { title: string; consequence: string };
  items?: number[];
}

export function BatchControls({ overview: { summary, isAbandoned } }: { overview: Overview }): JSX.Element {
  const { id, name, state, counts, endedAt, then } = summary;
  const short = plural(counts.failed + counts.canceled, 'item');
  const actions: Action[] = [];
  if (state === 'paused' || isAbandoned) actions.push({ verb: 'resume', label: 'Resume' });
  else if (!endedAt) actions.push({ verb: 'pause', label: 'Pause' });
  if (counts.failed + counts.canceled > 0) {
    const consequence = 'Each item that failed or was canceled gets new jobs, with a fresh budget of attempts.';
    actions.push({ verb: 'retry', label: `Retry ${short}`, question: { title: `Retry ${short}?`, consequence } });
  } else if (endedAt && then && then.state !== 'succeeded') {
    const question = { title: 'Retry the "then" job?', consequence: 'No item runs again.' };
    actions.push({ verb: 'retry', label: 'Retry "then"', question });
  }
  if (!endedAt) {
    const consequence = `This cancels ${plural(counts.active, 'live job')} and starts no more. Finished items are kept.`;
    actions.push({ verb: 'cancel', label: 'Cancel batch', question: { title: `Cancel ${name}?`, consequence } });
  }
  return <Controls batch={id} actions={actions} />;
}

export function ItemControls({ batch, item: { item, state } }: { batch: string; item: ItemView }): JSX.Element {
  const action: Action =
    state === 'waiting' || state === 'active'
      ? {
          verb: 'cancel',
          label: 'Cancel item',
          question: {
            title: `Cancel item ${item}?`,
            consequence: 'Any live job of its is canceled. The other items go on.',
          },
        }
      : {
          verb: 'retry',
          label: 'Retry item',
          question: {
            title: `Retry item ${item}?`,
            consequence: 'It runs again, and the new result takes the place of this one.',
          },
        };
  return <Controls batch={batch} actions={[{ ...action, items: [item] }]} />;
}

function Controls({ batch, actions }: { batch: string; actions: Action[] }): JSX.Element {
  const [asked, setAsked] = useState<Action>();
  const [isBusy, setIsBusy] = useState(false);
  const [trouble, setTrouble] = useState<string>();

  async function act({ verb, items }: Action): Promise<void> {
    setAsked(undefined);
    if (isBusy) return;
    setIsBusy(true);
    // A browser may send a request again when its connection breaks. The key makes it count once.
    const headers = { 'idempotency-key': crypto.randomUUID() };
    await call(pathOf(['batches', batch, verb]), { method: 'POST', headers, body: JSON.stringify({ items }) }).then(
      () => setTrouble(undefined),
      (error: Error) => setTrouble(error.message),
    );
    setIsBusy(false);
    readAgain();
  }

  return (
    <div class="controls" aria-busy={isBusy}>
      {actions.map((action) => (
        // Pause and Resume are one button, which keeps the focus.
        <button
          key={action.question ? action.verb : 'toggle'}
          type="button"
          class={action.verb}
          onClick={() => (action.question ? setAsked(action) : act(action))}
        >
          {action.label}
        </button>
      ))}
      <Trouble text={trouble} />
      {asked?.question && (
        <Dialog kind="question" label={asked.question.title} onClose={() => setAsked(undefined)}>
          <h2>{asked.question.title}</h2>
          <p class="muted">{asked.question.consequence}</p>
          <div class="controls">
            <button type="button" onClick={() => setAsked(undefined)}>
              Go back
            </button>
            <button type="button" class={`primary ${asked.verb}`} onClick={() => act(asked)}>
              {asked.label}
            </button>
          </div>
        </Dialog>
      )}
    </div>
  );
}
