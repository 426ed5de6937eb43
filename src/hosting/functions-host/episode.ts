/**
 * One step of an orchestration, as the Durable Task extension takes it for a Node app
 * (https://github.com/Azure/azure-functions-durable-extension, OutOfProcOrchestrationShim).
 *
 * The library replays the orchestrator over its history and answers with every action since the start. The extension
 * walks that list, numbering tasks with a counter of its own. The library never checks the history against the code,
 * so non-determinism is found here or nowhere.
 */
import type { Invoke } from './app.ts';

export const EVENT = {
  executionStarted: 0,
  taskScheduled: 4,
  taskCompleted: 5,
  taskFailed: 6,
  timerCreated: 10,
  timerFired: 11,
  orchestratorStarted: 12,
  orchestratorCompleted: 13,
  eventRaised: 15,
} as const;

export interface HistoryEvent {
  EventType: number;
  EventId: number;
  IsPlayed: boolean;
  Timestamp?: string;
  Name?: string;
  Input?: string;
  TaskScheduledId?: number;
  Result?: string | null;
  Reason?: string;
  Details?: string;
  TimerId?: number;
  FireAt?: string;
}

export interface Episode {
  name: string;
  instanceId: string;
  input: unknown;
  history: readonly HistoryEvent[];
}

const ACTION = { activity: 0, continueAsNew: 4, timer: 5, event: 6, any: 11, all: 12 } as const;

const UNSUPPORTED: Record<number, string> = {
  1: 'callActivityWithRetry',
  2: 'callSubOrchestrator',
  3: 'callSubOrchestratorWithRetry',
  7: 'callEntity',
  8: 'callHttp',
  9: 'signalEntity',
  10: 'signalEntity',
  13: 'lock',
  14: 'release',
};

type Task =
  | { actionType: typeof ACTION.activity; functionName: string; input?: unknown }
  | { actionType: typeof ACTION.timer; fireAt: string; isCanceled: boolean };

type Action =
  | Task
  | { actionType: typeof ACTION.event }
  | { actionType: typeof ACTION.continueAsNew; input?: unknown }
  | { actionType: typeof ACTION.any | typeof ACTION.all; compoundActions: Action[] };

interface Reply {
  isDone: boolean;
  actions: Action[][];
  output?: unknown;
  customStatus?: unknown;
  error?: string;
}

export type Ending =
  | { status: 'Completed'; output: unknown }
  | { status: 'Failed'; output: string }
  | { status: 'ContinuedAsNew'; input: unknown };

export interface Decision {
  /** Tasks that the history does not have yet. */
  fresh: (Task & { id: number })[];
  customStatus: unknown;
  ending: Ending | undefined;
}

/** Runs the orchestrator over `history`. Throws if the code does not fit the history. */
export async function playEpisode(episode: Episode, invoke: Invoke): Promise<Decision> {
  const reply = await ask(episode, invoke);
  const { fresh, busy } = walk(reply.actions.flat(), episode.history);
  return { fresh, customStatus: reply.customStatus, ending: busy ? undefined : endingOf(reply) };
}

/** The library never reads these events, and parsing a history is most of what an episode costs. */
const UNREAD: number[] = [EVENT.taskScheduled, EVENT.timerCreated, EVENT.orchestratorCompleted];

async function ask({ name, instanceId, input, history }: Episode, invoke: Invoke): Promise<Reply> {
  const string = JSON.stringify({
    history: history.filter(({ EventType }) => !UNREAD.includes(EventType)),
    input: input ?? null,
    instanceId,
    isReplaying: history[0]?.IsPlayed ?? false,
    parentInstanceId: null,
    upperSchemaVersion: 1,
    upperSchemaVersionNew: 3,
    maximumShortTimerDuration: '6.00:00:00',
    longRunningTimerIntervalDuration: '3.00:00:00',
    defaultHttpAsyncRequestSleepTimeMillseconds: 30_000,
  });
  try {
    return JSON.parse((await invoke({ name, trigger: { string } }))?.json ?? '');
  } catch (error) {
    // A failing orchestrator throws, with its reply inside the message.
    const [, reply] = /\$OutOfProcData\$:(.*)/s.exec(String(error)) ?? [];
    if (!reply) throw error;
    return { error: 'It threw something that is not an Error', ...JSON.parse(reply) };
  }
}

/** Starts each action once the one before it has settled. `busy` tells that a task is still open. */
function walk(actions: Action[], history: readonly HistoryEvent[]): { fresh: Decision['fresh']; busy: boolean } {
  const scheduled = history.filter((e) => e.EventType === EVENT.taskScheduled || e.EventType === EVENT.timerCreated);
  const settledIds = new Set(history.map((event) => event.TaskScheduledId ?? event.TimerId));
  const fresh: Decision['fresh'] = [];
  let nextId = 0;
  let busy = false;

  const startTask = (task: Task): boolean => {
    const id = nextId++;
    const before = scheduled[id];
    const asked = task.actionType === ACTION.activity ? task.functionName : undefined;
    if (!before) fresh.push({ ...task, id });
    else if (before.Name !== asked) throw mismatch(before, asked ?? 'a timer');
    const settled = settledIds.has(id) || (task.actionType === ACTION.timer && task.isCanceled);
    busy ||= !settled;
    return settled;
  };

  const start = (action: Action): boolean => {
    switch (action.actionType) {
      case ACTION.activity:
      case ACTION.timer:
        return startTask(action);
      case ACTION.any:
        return action.compoundActions.map(start).includes(true);
      // The library gives up on an "all" at its first failure, but the extension waits for every child.
      case ACTION.all:
        return !action.compoundActions.map(start).includes(false);
      // These actions take no id, and hold nothing up: the library lists a later action only once the event has come.
      case ACTION.event:
      case ACTION.continueAsNew:
        return true;
      default: {
        const { actionType } = action;
        throw new Error(`The embedded host does not support ${UNSUPPORTED[actionType] ?? `action ${actionType}`}`);
      }
    }
  };

  actions.every(start);
  const forgotten = scheduled[nextId];
  if (forgotten) throw mismatch(forgotten, 'nothing');
  return { fresh, busy };
}

function mismatch({ EventId, Name = 'a timer' }: HistoryEvent, asked: string): Error {
  return new Error(`Non-Deterministic workflow detected: task ${EventId} was ${Name}, and is now ${asked}`);
}

function endingOf({ error, isDone, actions, output }: Reply): Ending | undefined {
  if (error !== undefined) return { status: 'Failed', output: error };
  const last = actions.flat().at(-1);
  if (last?.actionType === ACTION.continueAsNew) return { status: 'ContinuedAsNew', input: last.input };
  return isDone ? { status: 'Completed', output } : undefined;
}
