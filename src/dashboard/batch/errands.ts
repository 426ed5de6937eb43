// Actions on their way to the app. Each is sent at once, whatever else is under way, and one that was not done is
// said so on any page, until the user has dismissed it.
import type { ItemName } from '../../core/batch/ids.ts';
import type { Overview } from '../../core/views/overview/overview.ts';
import { call, pathOf, readJson, Silence } from '../service.ts';
import { shared } from '../shared.ts';
import { readAgain } from '../use-live.ts';

/** A button stays out of use this long, so that a second click or key press does not undo the first. */
const LEAST_MS = 1000;
const ASK_AGAIN_MS = 2000;

export interface Action {
  verb: 'pause' | 'resume' | 'retry' | 'cancel';
  label: string;
  /** Actions of one button have the same name. */
  button: string;
  question?: { title: string; consequence: string };
  items?: ItemName[] | undefined;
  /** The batch as the user saw it. */
  seen: Overview;
}

export interface Errand {
  action: Action;
  isAnswered?: boolean;
  trouble?: string;
}

export const errands = shared<Errand[]>([]);

export const isOf = ({ button, seen }: Action, { action }: Errand): boolean =>
  action.button === button && action.seen.summary.id === seen.summary.id;

export const dismiss = (action: Action): void => errands.set(errands.get().filter((each) => each.action !== action));

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export async function send(action: Action): Promise<void> {
  const { verb, label, items, seen } = action;
  const note = (news: Omit<Errand, 'action'>): void =>
    errands.set(errands.get().map((each) => (each.action === action ? { action, ...news } : each)));
  errands.set([...errands.get().filter((each) => !isOf(action, each)), { action }]);

  const leastTime = sleep(LEAST_MS);
  // A browser may send a request again when its connection breaks. The key makes it count once.
  const headers = { 'idempotency-key': crypto.randomUUID() };
  const body = JSON.stringify({ items, lastOrder: verb === 'retry' ? seen.lastOrder : undefined });
  const error = await call(pathOf(['batches', seen.summary.id, verb]), { method: 'POST', headers, body }).then(
    () => undefined,
    (error: Error) => error,
  );
  readAgain();
  const subject = `“${label}” of ${seen.summary.name}`;
  if (error instanceof Silence) {
    note({ trouble: `${subject} got no answer, so it may have been lost.` });
    const now = await nextOverview(seen.summary.id);
    const isLost = now && orderedOf(now) === orderedOf(seen);
    const outcome = isLost ? 'was lost, and nothing was done' : 'got no answer. See how the batch stands now';
    note({ trouble: `${subject} ${outcome}.` });
  } else if (error) {
    note({ trouble: `${subject} failed. ${error.message}` });
  } else {
    note({ isAnswered: true });
    await leastTime;
    dismiss(action);
  }
}

/** All that an action changes at once. */
const orderedOf = ({ summary, isAbandoned, lastOrder }: Overview): string =>
  `${summary.state === 'paused'} ${isAbandoned} ${lastOrder}`;

/** Waits for the app to answer again. Undefined if its answer is a refusal. */
async function nextOverview(batch: string): Promise<Overview | undefined> {
  for (;;) {
    try {
      return await readJson<Overview>(pathOf(['batches', batch, 'overview']));
    } catch (error) {
      if (!(error instanceof Silence)) return undefined;
      await sleep(ASK_AGAIN_MS);
    }
  }
}
