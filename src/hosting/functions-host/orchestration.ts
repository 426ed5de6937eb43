import { setMaxListeners } from 'node:events';
import { DAY } from '../../core/base/time.ts';
import type { Clock } from '../../support/clock.ts';
import type { App, Invoke, Log, TypedData } from './app.ts';
import { type Decision, type Episode, EVENT, type HistoryEvent, playEpisode } from './episode.ts';

interface ActivityCall {
  name: string;
  instanceId: string;
  input: unknown;
}

/** The points at which tests and simulations can step in. */
export interface Hooks {
  /**
   * Wraps every activity. It may wait before `run`, call it twice, throw, or never settle. What it gives is the result
   * that the orchestration sees: JSON text, or null.
   */
  aroundActivity?(call: ActivityCall, run: () => Promise<string | null>): Promise<string | null>;
  /** Sees each history before it is replayed. The array changes afterwards. */
  onEpisode?(episode: Episode): void;
}

export interface Runtime extends Hooks {
  app: App;
  clock: Clock;
  invoke: Invoke;
  log?: Log | undefined;
}

type Status = 'Pending' | 'Running' | 'Completed' | 'Failed' | 'Terminated';
type News = Partial<HistoryEvent> & { EventType: number };

/** The extension fails an instance whose custom status is over 16 KB in UTF-16. */
const MAX_STATUS_CHARACTERS = 8192;
/** The library turns a longer timer into a chain of them, each with an id. */
const MAX_TIMER_MS = 6 * DAY;

/** One orchestration instance. Its history lives in memory only: the ledger is what survives. */
export class Orchestration {
  readonly #runtime: Runtime;
  readonly #name: string;
  readonly #instanceId: string;
  readonly #createdAt: number;
  #updatedAt: number;
  #status: Status = 'Pending';
  #input: unknown;
  #output: unknown;
  #customStatus: unknown;
  #history: HistoryEvent[] = [];
  #inbox: News[] = [];
  #playing = false;
  /** Aborts when a generation ends, which drops its timers and the results of its activities. */
  #generation = new AbortController();

  constructor(runtime: Runtime, name: string, instanceId: string, input: unknown) {
    this.#runtime = runtime;
    this.#name = name;
    this.#instanceId = instanceId;
    this.#createdAt = this.#updatedAt = runtime.clock.now();
    this.#begin(input);
  }

  get live(): boolean {
    return this.#status === 'Pending' || this.#status === 'Running';
  }

  /** The instance's status as the extension's HTTP API reports it, with times to the second. */
  status(): { runtimeStatus: Status; instanceId: string; createdTime: string; [field: string]: unknown } {
    const toSecond = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+/, '');
    return {
      name: this.#name,
      instanceId: this.#instanceId,
      runtimeStatus: this.#status,
      input: this.#input ?? null,
      customStatus: this.#customStatus ?? null,
      output: this.#output ?? null,
      createdTime: toSecond(this.#createdAt),
      lastUpdatedTime: toSecond(this.#updatedAt),
    };
  }

  raise(name: string, json: string): void {
    this.#tell({ EventType: EVENT.eventRaised, Name: name, Input: json });
  }

  /** Ends the instance. Its running activities go on, as they do in Azure. */
  terminate(reason: string): void {
    if (this.live) this.#end('Terminated', reason);
  }

  #begin(input: unknown): void {
    this.#generation.abort();
    this.#generation = new AbortController();
    setMaxListeners(0, this.#generation.signal);
    this.#input = input;
    // Events in the old history are dropped, consumed or not: JavaScript has no `preserveUnprocessedEvents`.
    this.#history = [];
    const unseen = this.#inbox.splice(0).filter((news) => news.EventType === EVENT.eventRaised);
    for (const news of [{ EventType: EVENT.executionStarted, Name: this.#name }, ...unseen]) this.#tell(news);
  }

  #end(status: Status, output: unknown): void {
    this.#generation.abort();
    this.#status = status;
    this.#output = output;
    this.#history = [];
    this.#updatedAt = this.#runtime.clock.now();
  }

  #fail(reason: string): void {
    if (!this.live) return;
    const message = `Orchestrator function '${this.#name}' failed: ${reason}`;
    this.#end('Failed', message);
    this.#runtime.log?.('error', message);
  }

  #tell(news: News): void {
    this.#inbox.push(news);
    if (!this.#playing) void this.#drain();
  }

  async #drain(): Promise<void> {
    this.#playing = true;
    while (this.live && this.#inbox.length > 0) {
      // Whatever else arrives at this instant shares the episode.
      await this.#runtime.clock.sleep(0);
      if (this.live) await this.#play().catch((error) => this.#fail(error instanceof Error ? error.message : error));
    }
    this.#playing = false;
  }

  async #play(): Promise<void> {
    this.#updatedAt = this.#runtime.clock.now();
    const Timestamp = new Date(this.#updatedAt).toISOString();
    const history = this.#history;
    const record = (news: News): number => history.push({ EventId: -1, IsPlayed: false, ...news });
    for (const event of history) event.IsPlayed = true;
    for (const news of [{ EventType: EVENT.orchestratorStarted, Timestamp }, ...this.#inbox.splice(0)]) record(news);

    const episode = { name: this.#name, instanceId: this.#instanceId, input: this.#input, history };
    this.#runtime.onEpisode?.(episode);
    const { fresh, customStatus, ending } = await playEpisode(episode, this.#runtime.invoke);
    if (!this.live) return;
    this.#status = 'Running';
    this.#customStatus = customStatus;
    if (JSON.stringify(customStatus ?? '').length > MAX_STATUS_CHARACTERS) this.#fail('Its custom status is too long');
    else if (ending?.status === 'Failed') this.#fail(ending.output);
    else if (ending?.status === 'Completed') this.#end('Completed', ending.output);
    else if (ending) this.#begin(ending.input);
    else for (const news of [...fresh.map((task) => this.#start(task)), END_OF_EPISODE]) record(news);
  }

  /** Sets a task going, and gives the event that records it. */
  #start(task: Decision['fresh'][number]): News {
    const { app, clock } = this.#runtime;
    const { signal } = this.#generation;
    const tell = (news: News): unknown => signal.aborted || this.#tell(news);
    if ('fireAt' in task) {
      // An orchestration's own time is the latest in its history, even after the clock was set back.
      const times = this.#history.map(({ Timestamp }) => Date.parse(String(Timestamp)) || 0);
      const ms = Date.parse(task.fireAt) - Math.max(clock.now(), ...times);
      if (!(ms <= MAX_TIMER_MS)) throw new Error('The embedded host does not support timers of over 6 days');
      // A timer that is canceled later still fires, as its queue message does in Azure.
      const fired = { EventType: EVENT.timerFired, TimerId: task.id, FireAt: task.fireAt };
      void clock.sleep(ms, signal).then(() => tell(fired));
      return { EventType: EVENT.timerCreated, EventId: task.id, FireAt: task.fireAt };
    }
    const { id, functionName: name, input } = task;
    // Azure would leave the instance running for ever: https://github.com/Azure/azure-functions-durable-js/issues/197
    if (!app.has(name, 'activityTrigger')) throw new Error(`The app has no activity '${name}'`);
    void this.#runActivity({ name, instanceId: this.#instanceId, input }).then((news) =>
      tell({ ...news, TaskScheduledId: id }),
    );
    return { EventType: EVENT.taskScheduled, EventId: id, Name: name };
  }

  async #runActivity(call: ActivityCall): Promise<News> {
    const { invoke, aroundActivity, log } = this.#runtime;
    const { name, instanceId, input } = call;
    const metadata = { InstanceId: { string: instanceId } };
    const run = async (): Promise<string | null> => toJson(await invoke({ name, trigger: toTrigger(input), metadata }));
    try {
      return { EventType: EVENT.taskCompleted, Result: await (aroundActivity ? aroundActivity(call, run) : run()) };
    } catch (thrown) {
      const { message, stack = '' } = thrown instanceof Error ? thrown : new Error(String(thrown));
      const Reason = `Activity function '${name}' failed: ${message}`;
      log?.('error', Reason);
      return { EventType: EVENT.taskFailed, Reason, Details: stack };
    }
  }
}

const END_OF_EPISODE: News = { EventType: EVENT.orchestratorCompleted };

function toTrigger(input: unknown): TypedData {
  if (input === undefined || input === null) return {};
  // The extension converts the input to a .NET string, which spells booleans in its own way.
  if (typeof input === 'boolean') return { string: input ? 'True' : 'False' };
  return { string: typeof input === 'string' ? input : JSON.stringify(input) };
}

function toJson(result: TypedData | null | undefined): string | null {
  const bare = result?.string ?? result?.int ?? result?.double;
  return result?.json ?? (bare === undefined ? null : JSON.stringify(bare));
}
