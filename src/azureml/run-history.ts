import { stripVTControlCharacters } from 'node:util';
import type { Evidence } from '../core/causes.ts';
import { failedNode, logOfRank } from '../core/cluster/failed-node.ts';
import { isTerminal } from '../core/item.ts';
import { Problem } from '../core/problem.ts';
import { redact } from '../core/redact.ts';
import { Artifacts } from './artifacts.ts';
import { blobCall } from './blob-upload.ts';
import type { Call, Connection } from './connection.ts';
import { isDenied, type Reply } from './reply.ts';

const TAIL = { bytes: 16_384, lines: 12, characters: 1200 };

/** Where a job's own output is, best first: one process, the first of several, the legacy runtime, a pipeline, a sweep. */
const LOG_NAMES = [
  /^user_logs\/std_log\.txt$/,
  /^user_logs\/(?!mpi_log|std_log_process_0*[1-9])/,
  /driver_log/,
  /executionlogs|hyperdrive/,
];

interface RunError {
  code?: string | null;
  message?: string | null;
  innerError?: RunError | null;
  details?: RunError[] | null;
}

interface Run {
  runId?: string;
  displayName?: string | null;
  status?: string;
  createdUtc?: string | null;
  startTimeUtc?: string | null;
  endTimeUtc?: string | null;
  error?: { error?: RunError | null } | null;
  warnings?: { message?: string }[] | null;
  cancelationReason?: string | null;
  /** Signed addresses, by name. They are secrets. */
  logFiles?: Record<string, string> | null;
}

/** A stretch of a log, and the size of the whole so far. */
export interface LogRange {
  bytes: Buffer;
  size: number;
}

type Send = (call: Call) => Promise<Reply>;

/**
 * A job in Resource Manager has no error, times or logs. They are in Run History, a data plane that takes the same
 * token and has no published contract; the Python SDK's `_job_ops_helper.py` shows how it is used.
 */
export class RunHistory {
  readonly #connection: Connection;
  readonly #artifacts: Artifacts;
  readonly #once: Send;
  readonly #patiently: Send;
  #base: Promise<string | undefined> | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#artifacts = new Artifacts(connection);
    this.#once = (call) => connection.send(call);
    this.#patiently = (call) => connection.call(call);
  }

  /** What is known of why a job ended. One try: undefined if Run History does not answer. */
  async evidence(job: string, hasSteps: boolean): Promise<Evidence | undefined> {
    const run = await this.#details(job, this.#once);
    if (!run) return undefined;
    const steps = hasSteps ? await this.#get<{ value?: Run[] }>(job, 'children', this.#once) : undefined;
    const step = steps?.value?.find(({ status }) => status === 'Failed');
    const ofStep = step?.runId ? await this.evidence(step.runId, true) : undefined;
    if (ofStep)
      return { ...ofStep, message: `Step ${step?.displayName ?? step?.runId}: ${ofStep.message ?? 'failed'}` };

    const errors = flatten(run.error?.error);
    const messages = new Set(errors.flatMap(({ message }) => message?.trim() || []));
    const said = [...messages].join('\n');
    // Of a job with several processes, Azure's message names the log of the one that failed.
    const logs = Object.keys(run.logFiles ?? {}).sort();
    const blamed = logs.find((name) => said.includes(name));
    const ends = await this.#ends(blamed ? run.logFiles?.[blamed] : logUrl(run, true));
    const log = ends && lastLines(ends.tail);
    const node = ends && run.status === 'Failed' ? failedNode(`${ends.head}\n${ends.tail}`, !!blamed, logs) : undefined;
    const time = (text?: string | null): number | undefined => Date.parse(text ?? '') || undefined;
    return {
      complete: (messages.size > 0 || (isTerminal(run.status) && run.status !== 'Failed')) && log !== undefined,
      isBehind: Boolean(run.status) && !isTerminal(run.status),
      codes: errors.flatMap(({ code }) => code ?? []),
      message: [redact(said).slice(0, 1000), node?.sentence].filter(Boolean).join('\n') || undefined,
      ...(node?.vanished && { nodeVanished: true }),
      remarks: [run.cancelationReason, ...(run.warnings ?? []).map(({ message }) => message)].join('\n'),
      log: log || undefined,
      createdAt: time(run.createdUtc),
      startedAt: time(run.startTimeUtc),
      endedAt: time(run.endTimeUtc),
    };
  }

  /** Up to `length` bytes of the job's log, or of that of one of its processes. Empty while it has none. */
  async log(job: string, from: number, length: number, rank?: number): Promise<LogRange> {
    const run = await this.#details(job, this.#patiently);
    const url = run && (rank === undefined ? logUrl(run) : rankLogUrl(run, rank));
    const range = await this.#range(url, from, length, this.#patiently);
    if (range) return range;
    throw new Problem('unavailable', {
      code: 'no_log',
      message: `The log of ${job} could not be read.`,
      remedy: "Check that this identity may read the workspace's storage, or open the job in Studio.",
    });
  }

  /** The log's signed address, which is a secret, if the job has one. One try: undefined if Run History does not answer. */
  async findLog(job: string): Promise<{ url: string | undefined; hasEnded: boolean } | undefined> {
    const run = await this.#details(job, this.#once);
    return run && { url: logUrl(run), hasEnded: isTerminal(run.status) };
  }

  /** The run, with the job's own output among its logs even where Run History leaves that out. */
  async #details(job: string, send: Send): Promise<Run | undefined> {
    const run = await this.#get<Run>(job, 'details', send);
    const hasOwn = Object.keys(run?.logFiles ?? {}).some((name) => LOG_NAMES.some((pattern) => pattern.test(name)));
    if (!run?.startTimeUtc || hasOwn) return run;
    return { ...run, logFiles: { ...run.logFiles, ...(await this.#artifacts.userLogs(job)) } };
  }

  /** Undefined if there is a log that could not be read just now. One that is closed to us counts as empty. */
  async #ends(url: string | undefined): Promise<{ head: string; tail: string } | undefined> {
    let isClosed = false;
    const send: Send = async (call) => {
      const reply = await this.#once(call);
      isClosed = reply.kind === 'refused' || (reply.kind === 'failed' && isDenied(reply));
      return reply;
    };
    // Blob Storage takes no range counted from the end, so the first read also serves to learn the size.
    const head = await this.#range(url, 0, TAIL.bytes, send);
    if (isClosed) return { head: '', tail: '' };
    const isLong = head && head.size > head.bytes.length;
    const tail = isLong ? await this.#range(url, head.size - TAIL.bytes, TAIL.bytes, this.#once) : head;
    return head && tail && { head: head.bytes.toString(), tail: tail.bytes.toString() };
  }

  async #range(url: string | undefined, from: number, length: number, send: Send): Promise<LogRange | undefined> {
    if (!url) return { bytes: Buffer.alloc(0), size: 0 };
    const reply = await send(logCall(url, { range: `bytes=${from}-${from + length - 1}` }));
    if (reply.kind === 'refused' && [404, 416].includes(reply.status)) return { bytes: Buffer.alloc(0), size: from };
    if (reply.kind !== 'accepted' || !Buffer.isBuffer(reply.body)) return undefined;
    if (reply.status === 200) return { bytes: reply.body.subarray(from, from + length), size: reply.body.length };
    const size = Number(reply.headers.get('content-range')?.split('/')[1]);
    return { bytes: reply.body, size: size || from + reply.body.length };
  }

  async #get<T>(run: string, part: 'details' | 'children', send: Send): Promise<T | undefined> {
    this.#base ??= this.#discover(send);
    let base: string | undefined;
    try {
      base = await this.#base;
    } finally {
      if (!base) this.#base = undefined;
    }
    return base ? bodyOf<T>(await send({ url: `${base}/runs/${encodeURIComponent(run)}/${part}` })) : undefined;
  }

  async #discover(send: Send): Promise<string | undefined> {
    const url = bodyOf<{ properties?: { discoveryUrl?: string } }>(await send({ url: '' }))?.properties?.discoveryUrl;
    const api = url && bodyOf<{ api?: string }>(await send({ url }))?.api;
    return api ? `${api.replace(/\/$/, '')}/history/v1.0${this.#connection.path}` : undefined;
  }
}

/** A log in a datastore that keeps no key has no signature, and is read with our own identity. */
export function logCall(address: string, headers: Record<string, string> = {}): Call {
  const [url = '', signature] = address.split(/\?(.*)/s);
  return blobCall({ url, signature }, { bytes: true, headers });
}

const bodyOf = <T>(reply: Reply): T | undefined => (reply.kind === 'accepted' ? (reply.body as T) : undefined);

function lastLines(log: string): string {
  const lines = stripVTControlCharacters(log).split(/[\r\n]+/);
  return redact(lines.filter(Boolean).slice(-TAIL.lines).join('\n')).slice(-TAIL.characters);
}

function flatten(error: RunError | null | undefined): RunError[] {
  return error ? [error, ...flatten(error.innerError), ...(error.details ?? []).flatMap(flatten)] : [];
}

/**
 * Another log, such as that of the image's build, stands in for the job's own only once none can follow. A reader
 * that had gone part of the way through it would otherwise skip as much of the real one.
 */
function logUrl({ logFiles, status }: Run, takesAny = isTerminal(status)): string | undefined {
  const names = Object.keys(logFiles ?? {}).sort();
  const main = LOG_NAMES.map((pattern) => names.find((name) => pattern.test(name))).find(Boolean);
  const best = main ?? (takesAny ? names.at(-1) : undefined);
  return best && logFiles?.[best];
}

function rankLogUrl({ logFiles, status }: Run, rank: number): string | undefined {
  const name = logOfRank(Object.keys(logFiles ?? {}).sort(), rank);
  if (name || !isTerminal(status)) return name && logFiles?.[name];
  throw new Problem('not_found', {
    code: 'no_log',
    message: `The job left no log of rank ${rank}.`,
    remedy: 'Ranks count its processes from 0. Leave the rank out for its main log.',
  });
}
