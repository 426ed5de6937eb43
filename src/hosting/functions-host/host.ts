import type { DurableClient } from 'durable-functions';
import type { Clock } from '../../support/clock.ts';
import type { App, Invoke, Log } from './app.ts';
import { clientFor, connect } from './durable-client.ts';
import { type Fetch, type HttpOptions, httpTriggers } from './http-triggers.ts';
import type { Hooks } from './orchestration.ts';
import { TaskHub } from './task-hub.ts';

export interface HostOptions extends Hooks, HttpOptions {
  clock: Clock;
  /** Set on every invocation's `context.extraInputs`. This is how functions are given their services. */
  extraInputs?: Record<string, unknown>;
}

interface QueueMessage {
  id: string;
  text: string;
  /** How many times the message has been delivered, counting this time. */
  dequeueCount: number;
}

/**
 * Runs a Functions app in this process, in place of the Functions host and its Durable extension. It waits on nothing
 * but its clock, so that a simulation replays exactly. Any number can share an app; each holds memory until `stop`.
 */
export class Host {
  readonly app: App;
  readonly clock: Clock;
  readonly log: Log | undefined;
  /** The real `DurableClient`, as the functions get it. */
  readonly client: DurableClient;
  /** Answers a request with the app's HTTP triggers. */
  readonly fetch: Fetch;
  readonly #invoke: Invoke;
  readonly #stopping = new AbortController();

  constructor(app: App, options: HostOptions) {
    const { clock, extraInputs, log } = options;
    this.app = app;
    this.clock = clock;
    this.log = log;
    this.#invoke = async (invocation) => {
      this.stopped.throwIfAborted();
      return app.invoke(invocation, { client: binding, extraInputs, log });
    };
    const hub = new TaskHub({ ...options, app, invoke: this.#invoke });
    const { binding, disconnect } = connect(hub);
    this.client = clientFor(binding);
    this.fetch = httpTriggers(app, this.#invoke, options);
    this.stopped.addEventListener('abort', () => {
      disconnect();
      hub.stop();
    });
  }

  get stopped(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Runs the queue's trigger once, and rejects if it throws. */
  async deliver(queueName: string, { id, text, dequeueCount }: QueueMessage): Promise<void> {
    const reader = this.app.functions('queueTrigger').find(({ trigger }) => trigger.queueName === queueName);
    if (!reader) throw new Error(`No function reads the queue '${queueName}'`);
    const metadata = { Id: { string: id }, DequeueCount: { int: dequeueCount }, QueueTrigger: { string: text } };
    await this.#invoke({ name: reader.name, trigger: { string: text }, metadata });
  }

  /** Runs a timer trigger once, and rejects if it throws. */
  async fire(name: string): Promise<void> {
    if (!this.app.has(name, 'timerTrigger')) throw new Error(`The app has no timer function '${name}'`);
    await this.#invoke({ name, trigger: { json: '{"IsPastDue":false,"ScheduleStatus":null}' } });
  }

  /** Forgets every orchestration and timer at once, as a crash would. Functions that are running cannot be stopped. */
  stop(): void {
    this.#stopping.abort(new Error('The host has stopped'));
  }
}
