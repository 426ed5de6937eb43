// Canceling a batch's jobs from what the workspace alone knows, for when the ledger went with its machine.

import { batchTag, type Definition, type Found } from '../../azureml/jobs/jobs.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { LISTING_LAG_MS } from '../../core/attempts/sighting.ts';
import { Problem } from '../../core/base/problem.ts';
import { SECOND } from '../../core/base/time.ts';
import { batchIdOf, isThenId, jobName, parseJobName, shownNumber, thenIdOf } from '../../core/batch/ids.ts';
import { isTerminal } from '../../core/state/item.ts';
import { packName, parsePackName } from '../../core/state/page-jobs.ts';
import type { Clock } from '../../support/clock.ts';

const PAUSE_MS = { first: SECOND / 2, most: 10 * SECOND };

interface TagCancel {
  id: string;
  /** How many of its jobs were found, ended or not. */
  found: number;
  /** Those that were live, and have ended. */
  canceled: string[];
  /** Those that may still be running. */
  unconfirmed: string[];
  /** Whether the last pass found nothing new, nothing live, and met no trouble. */
  isDone: boolean;
  trouble?: string | undefined;
}

interface Known {
  /** The id of the batch, or of the stage's run that the job is of. */
  run: string;
  item: number;
  attempt: number;
  status: string | undefined;
  wasAsked?: true;
}

/** Finds and cancels jobs, pass after pass, until a pass finds nothing to do or the time is up. */
export async function cancelByTags(workspace: Workspace, id: string, clock: Clock, until: number): Promise<TagCancel> {
  const [hunt, began] = [new Hunt(workspace, id), clock.now()];
  for (let passes = 1, pauseMs = PAUSE_MS.first; ; passes++, pauseMs = Math.min(2 * pauseMs, PAUSE_MS.most)) {
    const before = hunt.jobs.size;
    await hunt.pass();
    const { jobs, trouble } = hunt;
    const unconfirmed = hunt.live();
    // A later stage's names cannot be guessed, so the listing must have had time to show its jobs.
    const mayLag =
      [...jobs.values()].some(({ run }) => run !== id && !isThenId(run)) && clock.now() < began + LISTING_LAG_MS;
    const isDone = passes > 1 && !mayLag && jobs.size === before && unconfirmed.length === 0 && !trouble;
    if (isDone && jobs.size === 0) throw nothingFound(id);
    if (isDone || clock.now() >= until) {
      const canceled = [...jobs].flatMap(([name, job]) => (job.wasAsked && isTerminal(job.status) ? name : []));
      return { id, found: jobs.size, canceled, unconfirmed, isDone, trouble };
    }
    await clock.sleep(Math.min(pauseMs, until - clock.now()));
  }
}

class Hunt {
  readonly jobs = new Map<string, Known>();
  /** What Azure said against a request in the last pass. */
  trouble: string | undefined;
  readonly #api: Workspace['jobs'];
  readonly #batch: string;

  constructor({ jobs }: Workspace, batch: string) {
    this.#api = jobs;
    this.#batch = batch;
  }

  live(): string[] {
    return [...this.jobs].flatMap(([name, { status }]) => (isTerminal(status) ? [] : name));
  }

  /** Listings lag and omit, so the names next to every known job are tried too, and those next to whatever that finds. */
  async pass(): Promise<void> {
    this.trouble = undefined;
    await Promise.all(this.live().map((name) => this.#fetch(name)));
    for await (const reply of this.#api.list(batchTag(this.#batch))) {
      if (reply.kind === 'failed') this.trouble = reply.message;
      else if (!this.jobs.has(reply.name)) this.#note(reply);
    }
    const firsts = [
      ...[this.#batch, thenIdOf(this.#batch)].map((id) => jobName(id, 0, 1)),
      packName(this.#batch, 0, 1),
    ];
    const tried = new Set<string>();
    const untried = (name: string): boolean => !this.jobs.has(name) && !tried.has(name) && Boolean(tried.add(name));
    const asked = new Set<string>();
    for (;;) {
      const due = this.live().filter((name) => !asked.has(name) && asked.add(name));
      await Promise.all(due.map((name) => this.#cancel(name)));
      const names = [...firsts, ...[...this.jobs].flatMap(([name, job]) => this.#near(name, job))].filter(untried);
      if (names.length === 0) return;
      await Promise.all(names.map((name) => this.#fetch(name)));
    }
  }

  #near(name: string, { run, item, attempt, status, wasAsked }: Known): string[] {
    const pack = parsePackName(name);
    if (pack) return [packName(run, pack.page, pack.number + 1), packName(run, pack.page + 1, 1)];
    const items = [item - 1, item, item + 1, item + 2].filter((near) => near >= 0);
    const mayBeRetried = status === 'Failed' || (status === 'Canceled' && !wasAsked);
    return [...items.map((near) => jobName(run, near, 1)), ...(mayBeRetried ? [jobName(run, item, attempt + 1)] : [])];
  }

  async #fetch(name: string): Promise<void> {
    const reply = await this.#api.get(name);
    if (reply.kind === 'found') this.#note(reply);
    if (reply.kind === 'failed') this.trouble = reply.message;
  }

  /** Both tags and name must fit: a job made from a copy of ours can have the tags, and anyone can take a name. */
  #note({ name, definition }: Found): void {
    const tags: Definition['tags'] = definition.tags ?? {};
    const [{ batch: run = '', item = 0 } = {}, attempt] = [parseJobName(name), Number(tags.amlherd_attempt)];
    const isNamed = name === jobName(run, item, attempt) && tags.amlherd_item === String(shownNumber(run, item));
    if (tags.amlherd_batch !== this.#batch || batchIdOf(run) !== this.#batch || !(isNamed || parsePackName(name)))
      return;
    this.jobs.set(name, { ...this.jobs.get(name), run, item, attempt, status: definition.status ?? undefined });
  }

  async #cancel(name: string): Promise<void> {
    // A listing may show it live after it has ended. Once asked, it is fetched at the start of each pass.
    if (!this.jobs.get(name)?.wasAsked) await this.#fetch(name);
    const job = this.jobs.get(name) as Known;
    if (isTerminal(job.status)) return;
    job.wasAsked = true;
    if (job.status === 'CancelRequested') return;
    const reply = await this.#api.cancel(name);
    if (reply.kind !== 'accepted') this.trouble = reply.message;
  }
}

function nothingFound(id: string): Problem {
  return new Problem('not_found', {
    code: 'no_tagged_jobs',
    message: `No job in the workspace is tagged as belonging to ${id}.`,
    remedy: "Give the whole id, as `run` printed it and as each job's tag amlherd_batch has it.",
  });
}
