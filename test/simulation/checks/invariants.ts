// The six invariants of docs/internals/architecture.md. They are judged from outside the code under test: by what the
// workspace sees happen to its jobs, and by what reaches the store.

import { parseJobName } from '../../../src/core/batch/ids.ts';
import { resultHeads } from '../../../src/core/state/stages.ts';
import { summarize } from '../../../src/core/views/summary.ts';
import { artifactsOf, MAIN_LOG } from '../../../src/emulator/model/locations.ts';
import { isPackJob } from '../../support/doubles/simulated-pack.ts';
import { isLive } from './jobs.ts';
import { lastReport, PackedItems } from './packs.ts';
import { Stages } from './stages.ts';
import { ThenJobs } from './then-jobs.ts';
import { checkPlace } from './workspaces.ts';

export class Invariants {
  violation;
  /** The most that any command has allowed. */
  allowed;
  /** Item numbers that a command has named to be run again. */
  rerun = new Set();
  isDeleting = false;
  /** Jobs that the batch was told to adopt. */
  adopted = new Set();
  packed;
  #records;
  /** By batch: the numbers of the retries that its head has ever held. */
  #retries = new Map();
  /** Jobs that a batch has ever given up on. */
  #strays = new Set();
  /** Jobs whose seats were in a seating that has been lost. */
  #unseated = new Set();
  #merges;
  #stages;
  #azure;
  #clock;

  constructor({ azure, records, clock, document, cap }) {
    this.#azure = azure;
    this.#clock = clock;
    this.#records = records;
    this.packed = new PackedItems(this, azure, records);
    this.#merges = new ThenJobs(this, records);
    this.#stages = new Stages(this, records, azure);
    this.allowed = { concurrency: document.concurrency, ...document.retry, cap, targets: document.targets };
    azure.hooks.onCreate = (job) => this.#created(job);
    azure.hooks.onCancel = (job) => this.#touched(job, 'canceled');
    azure.hooks.onDelete = (job) => {
      this.#touched(job, 'deleted');
      this.check(4, this.isDeleting, `${job.name} was deleted though nobody asked`);
    };
    records.onStored('heads', (head) => this.#headStored(head));
    records.onStored('pages', (page, before) => before && this.#pageChanged(page, before));
  }

  check(invariant, holds, message) {
    if (!holds) this.violation ??= { invariant, message, at: new Date(this.#clock.now()).toISOString() };
  }

  /** A damaged seating begins again empty, so the jobs that it held no longer count against the cap. */
  forgetSeats() {
    for (const { seats } of this.#records.all('seatings')) for (const job in seats) this.#unseated.add(job);
  }

  #created(job) {
    const { amlherd_batch: batch, amlherd_item: number } = job.body.tags;
    const item = this.#records.itemOf(job);
    const isPack = isPackJob(job.body);
    const attempt = isPack ? this.packed.attemptOf(job) : item?.attempts.find(({ job: name }) => name === job.name);
    if (this.#records.get(`tombstones/${batch}`)?.jobs.includes(job.name)) return;

    const ours = this.#azure
      .jobs()
      .filter((other) => other !== job && (other.body.tags?.amlherd_batch === batch || this.adopted.has(other.name)));
    const isOfRun = (name) => parseJobName(name)?.batch === parseJobName(job.name).batch;
    const siblings = ours.filter(
      ({ name, body }) =>
        !isPack && ((body.tags?.amlherd_item === number && isOfRun(name)) || name === item?.attempts[0]?.job),
    );
    const twin = siblings.find(isLive);
    this.check(2, attempt, `${job.name} was created, and the ledger does not know of it`);
    this.check(1, !twin, `${job.name} was created while ${twin?.name} was ${twin?.status}`);
    this.check(2, !attempt?.end, `${job.name} was created after the ledger had written it off`);
    if (this.#azure.all.length > 1) checkPlace(this, this.#azure, job, attempt);
    // A merge is repeated for each new manifest.
    const isAlike = ({ body }) => body.inputs?.manifest?.uri === job.body.inputs?.manifest?.uri;
    const done = siblings.find((other) => other.status === 'Completed' && isAlike(other));
    this.check(1, !done || this.rerun.has(Number(number)), `${job.name} repeats ${done?.name}, which completed`);

    const { concurrency, attempts, interruptions } = this.allowed;
    const live = ours.filter(isLive).length + 1;
    this.check(3, live <= concurrency, `${live} jobs are live, and the concurrency is ${concurrency}`);
    this.#checkSeats(job, batch);
    const budgets = 1 + (this.#retries.get(batch)?.size ?? 0);
    const hadBrokenGpu = ({ name }) => /ECC/.test(this.#azure.blob(`${artifactsOf(name)}/${MAIN_LOG}`) ?? '');
    const exits = siblings.filter((other) => other.failure?.exitCode && !hadBrokenGpu(other)).length;
    const counted = siblings.filter(({ failure }) => !/quota/i.test(failure?.message ?? '')).length;
    // An item may meet as many faults on each target, and be moved once.
    const places = this.allowed.targets?.length;
    const most = places ? places * (attempts + interruptions + 1) + 1 : attempts + interruptions;
    const isWithin = exits < budgets * attempts && counted < budgets * most;
    this.check(3, isWithin, `${job.name} exceeds its item's budget`);
  }

  #checkSeats(created, batch) {
    const {
      name,
      body: { computeId },
    } = created;
    const { site } = this.#azure.workspaceOf(created);
    const { cap, targets } = this.allowed;
    if (!cap && !targets) return;
    const seated = this.#azure
      .jobs()
      .filter((job) => job.body.computeId === computeId && isLive(job))
      .filter(({ name }) => !this.#strays.has(name) && !this.#unseated.has(name));
    const own = seated.filter(({ body }) => body.tags.amlherd_batch === batch).length;
    const slots =
      targets?.find(({ workspace, compute }) => workspace === site && computeId.endsWith(`/${compute}`))?.slots ??
      Infinity;
    this.check('caps', own <= slots, `${name} makes ${own} jobs on a target with ${slots} slots`);
    this.check(
      'caps',
      site || !computeId.endsWith('/gpu') || !(seated.length > cap),
      `${name} makes ${seated.length} jobs under a cap of ${cap}`,
    );
  }

  #isOurs(job) {
    return Boolean(job.body.tags?.amlherd_batch) || this.adopted.has(job.name);
  }

  #touched(job, verb) {
    this.check(6, this.#isOurs(job), `${job.name} is not ours, and was ${verb}`);
  }

  #headStored(head) {
    const retries = head.orders.filter(({ kind }) => kind === 'retry').map(({ number }) => number);
    this.#retries.set(head.id, new Set([...(this.#retries.get(head.id) ?? []), ...retries]));
    const { total, ...states } = summarize(head).counts;
    this.check(3, Object.values(states).reduce((a, b) => a + b) === total, 'The counts do not add up');
  }

  #pageChanged({ items, packs = [] }, before) {
    for (const { state, attempts } of [...items, ...packs].filter(({ attempts }) => !attempts.at(-1)?.packed))
      if (state !== 'active' && attempts.at(-1)?.cancel) this.#strays.add(attempts.at(-1).job);
    for (const { job, status, end } of items.flatMap(({ attempts }) => attempts.at(-1) ?? [])) {
      // The workspace refuses none of these jobs as written. Only the original of an adopted one can be gone.
      const isWrittenOff = !status && end?.failure?.cause === 'invalid' && this.adopted.size === 0;
      this.check(3, !isWrittenOff, `${job} counts as refused, and Azure never refused it`);
    }
    before.items.forEach(({ attempts }, at) => {
      attempts.forEach((attempt, number) => {
        // An attempt is given the values that it ran with once its item has others.
        const now = { ...items[at].attempts[number], params: attempt.params };
        const isSame = !attempt.end || JSON.stringify(attempt) === JSON.stringify(now);
        this.check(4, isSame, `${attempt.job} had finished, and was changed`);
      });
    });
  }

  /** Once faults have stopped and everything has had its time. */
  checkEnd({ batch, events, markers }) {
    const head = this.#records.head(batch);
    const summary = summarize(head);
    this.check(5, head.end, `The batch has not ended: ${JSON.stringify(summary.counts)} ${summary.waitingOn ?? ''}`);
    if (!head.end) return;
    this.check(5, markers.length === 0, 'The sweeper still has work');
    for (let opening = 1; opening <= head.opening.number; opening++) {
      this.check(
        5,
        events.some(({ id }) => id === `${batch}/${opening}`),
        `Ending ${opening} was never announced`,
      );
    }

    const results = resultHeads(head);
    const items = results.flatMap(({ id }) => this.#records.items(id));
    // An adoption cannot know of a job that every listing omitted.
    const taken = new Set(this.#records.get(`listings/${results[0]?.id}`)?.jobs?.map(({ job }) => job));
    const isUnaccounted = (job) => isLive(job) && !summary.strays?.includes(job.name);
    const running = this.#azure
      .jobs()
      .find(
        (job) =>
          (job.body.tags?.amlherd_batch === batch || (results[0]?.prepared && taken.has(job.name))) &&
          isUnaccounted(job),
      );
    this.check(2, !running, `${running?.name} is still ${running?.status}, and the batch does not say so`);
    for (const { state, attempts } of items.filter(({ state }) => state === 'succeeded')) {
      const { job: its, packed } = attempts.at(-1);
      const hasSucceeded = ({ status }) =>
        packed ? lastReport(this.#azure, its, packed.item)?.exitCode === 0 : status === 'Completed';
      const job = this.#azure.jobs().find((job) => job.name === its && hasSucceeded(job));
      this.check(3, job, `${attempts.at(-1).job} counts as ${state}, and did not complete`);
      this.check(6, !job || this.#isOurs(job), `${job?.name} is not ours, and was taken for ours`);
    }
    const { succeeded, failed, canceled, total } = summary.counts;
    const stored = items.filter(({ state }) => state === 'succeeded').length;
    this.check(
      3,
      succeeded === stored || summary.strays,
      `The head counts ${succeeded} successes, the pages ${stored}`,
    );
    const values = items.flatMap(({ state, reading }) => (state === 'succeeded' && reading ? reading.value : []));
    const best = Math.min(...values.filter((value) => typeof value === 'number'));
    if (head.steering && !summary.strays) {
      this.check(3, values.length === succeeded, 'The metric of a succeeded item was never read');
      const isRight = head.steering.resource || (summary.best?.metric ?? Infinity) === best;
      this.check(3, isRight, `The head says that ${summary.best?.metric} is best, the pages ${best}`);
    }
    this.packed.checkEnd(batch);
    this.#merges.checkEnd(head, summary, events, this.#azure.jobs());
    this.#stages.checkEnd(head, summary);
    if (summary.stages) return;
    const tolerated = typeof summary.tolerate === 'number' ? summary.tolerate : total / 2;
    this.check(3, summary.state !== 'succeeded' || failed + canceled <= tolerated, 'The verdict is too kind');
  }
}
