// No stage starts early or twice, and none keeps a result that was made from results which have since changed.

import { parseJobName } from '../../../src/core/batch/ids.ts';
import { containerOf, DEFAULT_DATASTORE } from '../../../src/emulator/model/locations.ts';
import { isLive } from './jobs.ts';

const hasValue = ({ reading }) => Number(typeof reading?.value === 'number');

export class Stages {
  /** By the id of a run: what the stages that it needs had come to when it began. */
  #startedOn = new Map();
  #check;
  #records;
  #azure;

  constructor(invariants, records, azure) {
    this.#check = (...args) => invariants.check(...args);
    [this.#records, this.#azure] = [records, azure];
    records.onStored('heads', (head, before) => {
      for (const [at, stage] of head.stages?.entries() ?? []) {
        const earlier = before?.stages[at].run;
        if (stage.name !== 'then' && stage.run && stage.run.id !== earlier?.id) this.#began(head, stage, earlier);
      }
    });
  }

  #succeeded(run) {
    return this.#records.items(run.id).filter(({ state }) => state === 'succeeded');
  }

  #resultsOf(run) {
    return JSON.stringify(
      this.#succeeded(run).map(({ number, params, attempts, reading }) => [
        number,
        params,
        attempts.at(-1).job,
        reading?.value,
      ]),
    );
  }

  #began(head, { name, needs, run }, earlier) {
    const runs = needs.map((need) => head.stages.find((stage) => stage.name === need).run);
    for (const [at, need] of runs.entries()) {
      const open =
        need &&
        this.#records.items(need.id).find(({ state, attempts }) => state === 'active' && !attempts.at(-1).cancel);
      this.#check(
        'early',
        need?.end?.verdict === 'succeeded' && !open,
        `${run.id} began before ${needs[at]} had succeeded`,
      );
    }
    const startedOn = runs.map((need) => need && this.#resultsOf(need)).join();
    this.#startedOn.set(run.id, startedOn);
    if (!earlier) return;
    const strays = Object.values(earlier.tallies).flatMap((tally) => tally.strays ?? []);
    const live = this.#jobsOf(earlier).find((job) => isLive(job) && !strays.includes(job.name));
    this.#check('twice', !live, `${run.id} began while ${live?.name} was live`);
    // A corrected retry starts afresh a run that it cannot correct.
    const isRepeat = this.#startedOn.get(earlier.id) === startedOn && earlier.revision === run.revision;
    this.#check('twice', !isRepeat || !earlier.prepared, `${name} was started again on the same results`);
  }

  #jobsOf(run) {
    return this.#azure
      .jobs()
      .filter(({ name, body }) => body.tags?.amlherd_batch && parseJobName(name)?.batch === run.id);
  }

  /** What each job of a succeeded stage was really sent must be what the stages before it now come to. */
  checkEnd(head, { state, stages = [], strays }) {
    const short = stages.find((stage) => stage.state !== 'succeeded' && !/is false/.test(stage.reason));
    this.#check(3, state !== 'succeeded' || !short, `The batch succeeded, and ${short?.name} is ${short?.state}`);
    // A stray may complete after its stage has ended.
    if (strays) return;
    const runOf = (name) => head.stages.find((stage) => stage.name === name).run;
    const jobOf = ({ attempts }) => this.#azure.jobs().find(({ name }) => name === attempts.at(-1).job);
    const wordGiven = (item) => jobOf(item).body.command.split(' ')[1];
    const isSame = (name, given, now) =>
      this.#check('stale', String(given) === String(now), `${name} had ${given}, and not ${now}`);
    for (const { name } of stages.filter((stage) => stage.state === 'succeeded')) {
      const [item] = this.#succeeded(runOf(name));
      if (name === 'each') {
        const rows = this.#records.items(runOf(name).id).map(({ params }) => params['from.item']);
        // With halving, a point's highest rung with a value stands for it.
        const pointOf = ({ number, params: { epochs, ...point } }) => (epochs ? JSON.stringify(point) : number);
        const now = [
          ...new Map(
            this.#succeeded(runOf('first'))
              .sort((a, b) => hasValue(a) - hasValue(b) || (hasValue(a) ? a.number - b.number : b.number - a.number))
              .map((item) => [pointOf(item), String(item.number)]),
          ).values(),
        ];
        if (rows.length === runOf(name).total) isSame(name, rows.sort(), now.sort());
      }
      if (name === 'winner' && item) isSame(name, wordGiven(item), stages[0].best.attempts.at(-1).job);
      if (name === 'gather' && item) {
        const lines = this.#azure.blob(wordGiven(item).replace(/.*\/paths/, containerOf(DEFAULT_DATASTORE)));
        const listed = lines
          .split('\n')
          .filter(Boolean)
          .map((line) => JSON.parse(line).job);
        isSame(
          name,
          listed.sort(),
          this.#succeeded(runOf('each'))
            .map(({ attempts }) => attempts.at(-1).job)
            .sort(),
        );
      }
    }
  }
}
