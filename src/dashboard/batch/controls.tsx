// Acting on a batch or an item. Whatever ends jobs or spends money asks first.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { type ItemName, itemInWords, nameOfItem, THEN_ITEM } from '../../core/batch/ids.ts';
import type { Overview } from '../../core/views/overview/overview.ts';
import type { ItemView } from '../../core/views/types.ts';
import { Dialog } from '../parts.tsx';
import { isCanceling, plural } from '../words.ts';
import { type Action, errands, isOf, send } from './errands.ts';

export function BatchControls({ overview: seen }: { overview: Overview }): JSX.Element {
  const { summary, isAbandoned } = seen;
  const { name, state, endedAt } = summary;
  const actions: Action[] = [];
  // Pause and Resume are one button, which keeps the focus.
  if (state === 'paused' || isAbandoned) {
    actions.push({
      verb: 'resume',
      label: isCanceling(summary) ? 'Finish canceling' : 'Resume',
      button: 'toggle',
      seen,
    });
  } else if (!endedAt && !isCanceling(summary)) actions.push({ verb: 'pause', label: 'Pause', button: 'toggle', seen });
  if (!isCanceling(summary)) actions.push(...retryOf(seen));
  if (!endedAt) {
    const consequence = `This cancels ${plural(seen.liveJobs, 'live job')} and starts no more. Finished items are kept.`;
    const label = isCanceling(summary) ? 'Cancel again' : 'Cancel batch';
    actions.push({
      verb: 'cancel',
      label,
      button: 'cancel',
      question: { title: `Cancel ${name}?`, consequence },
      seen,
    });
  }
  return <Controls actions={actions} />;
}

/** While the batch runs, the retry names its items, so that it takes along none that fail after the question. */
function retryOf(seen: Overview): Action[] {
  const { state, counts, endedAt, stages, then } = seen.summary;
  const retry = (what: string, consequence: string, items?: ItemName[]): Action[] => [
    {
      verb: 'retry',
      label: `Retry ${what}`,
      button: 'retry',
      question: { title: `Retry ${what}?`, consequence },
      items,
      seen,
    },
  ];
  const count = seen.toRetry?.length ?? counts.failed + counts.canceled;
  const consequence = 'Each item that failed or was canceled gets new jobs, with a fresh budget of attempts.';
  const more = endedAt || seen.toRetry ? '' : ' So does any that fails before you confirm.';
  if (count > 0) return retry(plural(count, 'item'), consequence + more + knockOn(seen) + resuming(seen), seen.toRetry);
  if (endedAt && stages && state !== 'succeeded')
    return retry('stages', 'The stages that failed or never had their turn are tried again.');
  return endedAt && then && then.state !== 'succeeded' ? retry('"then"', 'No item runs again.') : [];
}

const knockOn = ({ summary }: Overview): string =>
  summary.stages
    ? ' Any later stage that depends on a changed result starts afresh, and its live jobs are canceled.'
    : '';

/** Whatever acts on an interrupted batch also drives it. */
const resuming = ({ isAbandoned }: Overview): string =>
  isAbandoned ? ' This also resumes the rest of the batch.' : '';

export function ItemControls({ overview: seen, item }: { overview: Overview; item: ItemView }): JSX.Element | null {
  // The `then` job is canceled and retried with its batch.
  if (item.item === THEN_ITEM || isCanceling(seen.summary)) return null;
  const ending =
    item.state === 'active' && item.attempts.at(-1)?.packed
      ? "Its pack may be canceled with it. The pack's other unfinished items then start again, and spend no retry."
      : 'Any live job of its is canceled. The other items go on.';
  const [verb, word, consequence] =
    item.state === 'waiting' || item.state === 'active'
      ? (['cancel', 'Cancel', ending] as const)
      : (['retry', 'Retry', `It runs again, and the new result takes the place of this one.${knockOn(seen)}`] as const);
  const button = itemInWords(nameOfItem(item));
  const question = { title: `${word} ${button}?`, consequence: consequence + resuming(seen) };
  return <Controls actions={[{ verb, label: `${word} item`, button, question, items: [nameOfItem(item)], seen }]} />;
}

function Controls({ actions }: { actions: Action[] }): JSX.Element {
  const [asked, setAsked] = useState<Action>();
  const underWay = errands.use().filter(({ trouble }) => !trouble);
  const isBusy = (action: Action): boolean => underWay.some((errand) => isOf(action, errand));
  /** The second click of a double click lands on whatever the first has put in its place, and was not meant for that. */
  const once =
    (act: () => void) =>
    ({ detail }: MouseEvent): void => {
      if (detail < 2) act();
    };
  const confirm = (action: Action): void => {
    setAsked(undefined);
    void send(action);
  };

  return (
    <div class="controls">
      {actions.map((action) => (
        <button
          key={action.button}
          type="button"
          class={action.verb}
          aria-disabled={isBusy(action)}
          onClick={once(() => isBusy(action) || (action.question ? setAsked(action) : confirm(action)))}
        >
          {action.label}
        </button>
      ))}
      {asked?.question && (
        <Dialog kind="question" label={asked.question.title} onClose={() => setAsked(undefined)}>
          <h2>{asked.question.title}</h2>
          <p class="muted">{asked.question.consequence}</p>
          <div class="controls">
            <button type="button" onClick={() => setAsked(undefined)}>
              Go back
            </button>
            <button type="button" class={`primary ${asked.verb}`} onClick={once(() => confirm(asked))}>
              {asked.label}
            </button>
          </div>
        </Dialog>
      )}
    </div>
  );
}
