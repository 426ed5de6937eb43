// The twin of `src/on-node/pack/runner.py`. Each item follows a script, and its reports go to the same journal.

import { inflateSync } from 'node:zlib';
import { randomText } from '../../../src/core/base/random.ts';
import type { ItemOrder, RunnerOrder } from '../../../src/core/packs/protocol.ts';
import type { BlobStore } from '../../../src/emulator/model/blob-store.ts';
import type { Ending, Job } from '../../../src/emulator/model/job.ts';
import { bareStep, type JobBody } from '../../../src/emulator/model/job-body.ts';
import { MAIN_LOG } from '../../../src/emulator/model/locations.ts';
import { ownerOf, type Service } from '../../../src/emulator/model/service.ts';
import { locate } from '../../../src/emulator/runner/uris.ts';
import type { Agenda } from './agenda.ts';
import { type Playwright, phasesOf, type Script } from './scripts.ts';

const GPUS = 8;
const TAIL_CHARACTERS = { measured: 4096, failed: 16_384 };

const variablesOf = (body: JobBody) => (body.jobType === 'Command' && body.environmentVariables) || {};

export const isPackJob = (body: JobBody): boolean => 'AMLHERD_PACK_RUNNER' in variablesOf(body);

export function orderOf(body: JobBody): RunnerOrder {
  const parts = Object.entries(variablesOf(body)).filter(([name]) => name.startsWith('AMLHERD_PACK_ORDER_'));
  return JSON.parse(inflateSync(Buffer.from(parts.map(([, part]) => part).join(''), 'base64')).toString());
}

interface Line {
  event: string;
  item?: number;
  [field: string]: unknown;
}

/** One start of a runner. An item whose script ends in a failure with no exit status takes the node down with it. */
export class SimulatedPack {
  readonly #service: Service;
  readonly #agenda: Agenda;
  readonly #playwright: Playwright;
  readonly #job: Job;
  readonly #order: RunnerOrder;
  /** The folder of the journal and the logs, and the storage that it is in. */
  readonly #home: string;
  readonly #blobs: BlobStore;
  readonly #onExit: (ending: Ending) => void;
  #journal: string;
  #waiting: ItemOrder[] = [];
  #running = 0;
  #isDead = false;

  constructor(service: Service, agenda: Agenda, playwright: Playwright, job: Job, onExit: (ending: Ending) => void) {
    this.#service = service;
    this.#agenda = agenda;
    this.#playwright = playwright;
    this.#job = job;
    this.#onExit = onExit;
    this.#order = orderOf(job.body);
    [this.#blobs, this.#home] = this.#mount('amlherd_pack');
    this.#journal = Buffer.concat([...this.#blobs.read(`${this.#home}/journal.jsonl`, 0, Infinity)]).toString();
  }

  start(): void {
    const { items, parallel, gpus, beginWithinMs } = this.#order;
    const earlier: Line[] = this.#journal.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
    const itemsThat = (...events: string[]) =>
      new Set(earlier.filter(({ event }) => events.includes(event)).map(({ item }) => item));
    const [begun, over] = [itemsThat('began'), itemsThat('ended', 'interrupted')];
    const visible = variablesOf(this.#job.body).CUDA_VISIBLE_DEVICES?.split(',').length ?? GPUS;
    const lanes = gpus ? Math.min(parallel ?? Infinity, Math.floor(visible / gpus)) : (parallel ?? 1);
    this.#waiting = itemsThat('closed').size > 0 ? [] : items.filter(({ item }) => !begun.has(item));
    const cutOff = [...begun].filter((item) => !over.has(item));
    this.#report({ event: 'opened', lanes }, ...cutOff.map((item) => ({ event: 'interrupted', item })));
    for (let lane = 0; lane < lanes; lane++) this.#beginNext();
    this.#after(beginWithinMs, () => this.#waiting.splice(0).length > 0 && this.#report({ event: 'closed' }));
    this.#after(0, () => this.#exitIfDone());
  }

  kill(): void {
    this.#isDead = true;
    this.#waiting = [];
    this.#order.items = [];
    this.#journal = '';
  }

  #beginNext(...reports: Line[]): void {
    const next = this.#waiting.shift();
    this.#report(...reports, ...(next ? [{ event: 'began', item: next.item }] : []));
    if (!next) return;
    const { body, name: pack } = this.#job;
    const variables = { ...variablesOf(body), ...next.variables };
    const script = this.#playwright({ name: next.name, body, variables, pack });
    const runMs = (script.phases ?? phasesOf()).reduce(
      (ms, [status, more]) => ms + (status === 'Running' ? more : 0),
      0,
    );
    this.#running++;
    this.#after(Math.min(runMs, next.limitMs ?? Infinity), () => this.#end(next, script, runMs));
  }

  #end(order: ItemOrder, script: Script, runMs: number): void {
    const { item, limitMs = Infinity } = order;
    const { end = 'Completed', log = '' } = script;
    const isLate = runMs > limitMs;
    const exitCode = isLate ? 137 : end === 'Completed' ? 0 : typeof end === 'string' ? 1 : end.exitCode;
    if (exitCode === undefined) {
      this.#onExit(end as Ending);
      return;
    }
    if (log) this.#blobs.write(`${this.#home}/${item}/${MAIN_LOG}`, [Buffer.from(log)]);
    for (const [name, path] of Object.entries(order.outputs)) {
      const [blobs, folder] = this.#mount(name);
      blobs.write(`${folder}/${path}`.replace(/\/$/, '/result'), [Buffer.from(order.name)]);
    }
    const tail = { text: log.slice(-TAIL_CHARACTERS.measured), isAll: log.length <= TAIL_CHARACTERS.measured };
    const tails = this.#order.measured.map((path) => [path, path === MAIN_LOG ? tail : null]);
    this.#running--;
    this.#beginNext({
      event: 'ended',
      item,
      ms: Math.min(runMs, limitMs),
      exitCode,
      ...(isLate && { limitMs }),
      ...(this.#order.mlflow && { run: this.#runOf(order, script, exitCode) }),
      ...(exitCode === 0
        ? tails.length > 0 && { tails: Object.fromEntries(tails) }
        : { log: log.slice(-TAIL_CHARACTERS.failed) }),
    });
    this.#exitIfDone();
  }

  #runOf({ name }: ItemOrder, { metrics = {}, metricsLagMs = 0 }: Script, exitCode: number): string {
    const { records, random } = this.#service;
    const body = { ...bareStep(name), experimentName: this.#job.body.experimentName };
    const run = records.create(`run.${randomText(random, 20)}`, body, this.#job.name);
    const points = Object.entries(metrics).flatMap(([key, series]) =>
      [series].flat().map((value, step) => ({
        key,
        value: Number.isFinite(value) ? value : `${value}`,
        step,
        timestamp: records.now(),
      })),
    );
    this.#agenda.after(metricsLagMs, () => records.record({ type: 'log', name: run.name, metrics: points }));
    records.end(run, exitCode === 0 ? 'Completed' : 'Failed');
    return run.name;
  }

  #exitIfDone(): void {
    if (this.#running === 0) this.#onExit('Completed');
  }

  #report(...reports: Line[]): void {
    if (reports.length === 0) return;
    this.#journal += reports.map((report) => `${JSON.stringify({ ...report, at: this.#agenda.now() })}\n`).join('');
    this.#blobs.write(`${this.#home}/journal.jsonl`, [Buffer.from(this.#journal)]);
  }

  #mount(output: string): [BlobStore, string] {
    const { account, blob } = locate(this.#service, this.#job.body.outputs?.[output]?.uri ?? '');
    return [(ownerOf(this.#service, account) ?? this.#service).blobs, blob];
  }

  #after(ms: number, action: () => void): void {
    this.#agenda.after(ms, () => this.#isDead || action());
  }
}
