// How well each contender spends Azure's request budget. Requests are counted at the server.
import assert from 'node:assert/strict';
import { VirtualClock } from '../../dist/test/support/doubles/virtual-clock.js';
import { BASELINES, ideal } from './baselines.mjs';
import { amlherdOn, azureOn, fates, jobsOf, MINUTE } from './rig.mjs';

const seconds = (ms) => `${(ms / 1000).toFixed(0)} s`;
const times = (ms, floorMs) => (ms / floorMs).toFixed(3);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const throttled = (azure) => percent(azure.requests().throttled / azure.requests().total);
const readsOf = (azure) => (azure.requests()['job.get'] ?? 0) + (azure.requests()['job.list'] ?? 0);

/** Runs `measure` for each contender, in a world of its own. `run` resolves when that contender has finished. */
async function contest(names, options, measure) {
  const rows = [];
  for (const name of names) {
    const clock = new VirtualClock();
    const azure = azureOn(clock, options);
    await clock.advance(MINUTE);
    const looks = { count: 0 };
    const amlherd = name.startsWith('amlherd') && amlherdOn(clock, azure, { aroundActivity: countLooks(looks) });
    if (name.includes('events')) sendEvents(clock, azure, amlherd.host, fates(options));
    const onSummary = (share) => {
      looks.count += share;
    };
    const run = async (count, concurrency, group = 'batch') =>
      amlherd
        ? amlherd.finish(await amlherd.start(count, concurrency))
        : BASELINES[name](clock, azure, { group, count, concurrency, onSummary });
    rows.push({ '': name, ...(await clock.run(measure({ name, clock, azure, run, looks, began: clock.now() }))) });
    if (amlherd) amlherd.host.stop();
  }
  return rows;
}

/** A look visits every page with live jobs once, so a second visit to any page begins the next. */
function countLooks(looks) {
  const visits = new Map();
  return ({ name, input }, run) => {
    if (name === 'observe') {
      const visit = Math.max(looks.count, (visits.get(input.page) ?? 0) + 1);
      visits.set(input.page, visit);
      looks.count = visit;
    }
    return run();
  };
}

/** Event Grid's message for each job, a second after it ends. */
function sendEvents(clock, azure, host, fateOf) {
  azure.hooks.onCreate = async ({ name, body: { environmentVariables: variables } }) => {
    await clock.sleep(fateOf(Number(variables.AMLHERD_ITEM), Number(variables.AMLHERD_ATTEMPT)).ms + 1000);
    const eventType = 'Microsoft.MachineLearningServices.RunStatusChanged';
    const text = JSON.stringify({ id: name, eventType, data: { runId: name, runStatus: azure.job(name).status } });
    if (!host.stopped.aborted) await host.deliver('amlherd-job-events', { id: name, text, dequeueCount: 1 });
  };
}

const everyone = (only) => (only ? ['amlherd'] : ['amlherd', ...Object.keys(BASELINES)]);

export function submit({ batches, stranger, only }) {
  const count = 10_000 / batches;
  const floorMs = ((10_000 - 200 * (1 - stranger)) / (10 * (1 - stranger))) * 1000;
  return contest(everyone(only), { durations: '10 to 60 min', stranger }, async ({ clock, azure, run, began }) => {
    for (let at = 0; at < batches; at++) void run(count, count, `batch${at}`);
    while (azure.jobs().length < 60_000) await clock.sleep(1000);
    const lastOfEach = new Map(jobsOf(azure).map(({ name, createdAt }) => [name.replace(/-\d+-\d+$/, ''), createdAt]));
    const ends = [...lastOfEach.values()].map((at) => at - began);
    return {
      time: seconds(Math.max(...ends)),
      floor: seconds(floorMs),
      'times the floor': times(Math.max(...ends), floorMs),
      'PUTs a job': (azure.requests()['job.put'] / 10_000).toFixed(2),
      throttled: throttled(azure),
      ...(batches > 1 && { 'first to last batch': percent(1 - Math.min(...ends) / Math.max(...ends)) }),
    };
  });
}

export function watch({ durations, only }) {
  const WINDOW_MS = 5 * MINUTE;
  return contest(everyone(only), { durations, slots: 5000 }, async ({ name, clock, azure, run, looks }) => {
    const isOurs = name === 'amlherd';
    let isDone = false;
    void run(50_000, 5000).then(() => {
      isDone = true;
    });
    // The baselines are measured for five minutes, from when they have submitted all that they will at first.
    while (azure.jobs().length < 50_000 + (name === 'Batch AI loop' ? 50_000 : 5000)) await clock.sleep(1000);
    const before = { reads: readsOf(azure), at: clock.now(), ...azure.requests() };
    const watched = { live: 0, running: 0 };
    let jobs = [];
    for (
      let seen = looks.count, known = 50_000;
      isOurs ? !isDone : clock.now() < before.at + WINDOW_MS;
      seen = looks.count
    ) {
      await clock.sleep(5000);
      jobs = [...jobs, ...azure.jobs().slice(known)].filter(({ endedAt }) => !endedAt);
      known = azure.jobs().length;
      watched.live += (looks.count - seen) * jobs.length;
      watched.running += (looks.count - seen) * jobs.filter(({ startedAt }) => startedAt).length;
    }
    const reads = readsOf(azure) - before.reads;
    const after = azure.requests();
    return {
      'live jobs a read, in a look': (watched.live / reads).toFixed(2),
      'of which running': (watched.running / reads).toFixed(2),
      floor: 50,
      'reads a second': (reads / ((clock.now() - before.at) / 1000)).toFixed(1),
      throttled: percent((after.throttled - before.throttled) / (after.total - before.total)),
    };
  });
}

export function keepBusy({ durations, only }) {
  const work = { durations, failing: 0.1 };
  const ideals = [true, false].map((retriesFirst) => ideal(fates(work), 10_000, 500, retriesFirst));
  const { ms: floorMs, jobs } = ideals.sort((a, b) => a.ms - b.ms)[0];
  const names = everyone(only).toSpliced(1, 0, 'amlherd with events');
  return contest(names, { ...work, slots: 500 }, async ({ clock, azure, run, began }) => {
    const summary = await run(10_000, 500);
    const ms = (summary ? Date.parse(summary.endedAt) : clock.now()) - began;
    const gaps = jobsOf(azure).flatMap(({ name, createdAt }) => {
      const before = azure.job(name.replace(/\d+$/, (attempt) => attempt - 1));
      return before ? createdAt - before.endedAt : [];
    });
    assert.equal(jobsOf(azure).length, jobs, 'It did not run the jobs that the floor assumes.');
    return {
      time: seconds(ms),
      floor: seconds(floorMs),
      'times the floor': times(ms, floorMs),
      'failure to next PUT, p95': `${(gaps.sort((a, b) => a - b)[Math.floor(gaps.length * 0.95)] / 1000).toFixed(1)} s`,
      requests: azure.requests().total,
      throttled: throttled(azure),
    };
  });
}
