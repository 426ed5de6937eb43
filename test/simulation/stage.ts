// What every run has: a workspace, a store, a process that comes back after a crash, a sweeper, and the invariants.
import { Problem } from '../../src/core/base/problem.ts';
import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { Ledger } from '../../src/ledger/ledger.ts';
import { scripts } from '../support/doubles/azure.ts';
import { MemoryStore } from '../support/doubles/memory-store.ts';
import { VirtualClock } from '../support/doubles/virtual-clock.ts';
import { Invariants } from './checks/invariants.ts';
import { startProcess } from './process.ts';
import { recordRequests } from './recording.ts';
import { Records } from './records.ts';
import { workspacesOf } from './workspaces.ts';

export function setStage(plan, dice) {
  const clock = new VirtualClock();
  const store = new MemoryStore();
  const records = new Records(store);
  const lives = dice.fork();
  const script = (job, workspace) => {
    if (job.pack) invariants.packed.began(job);
    return (!job.pack && stage.blights.get(workspace)) || plan.life(lives, stage.isStormy);
  };
  const azure = workspacesOf({ clock, random: dice.fork().random, script, others: plan.others });
  const invariants = new Invariants({ azure, records, clock, document: plan.document, cap: plan.cap });
  let isClosed = false;

  const stage = {
    ...{ plan, dice, lives, clock, store, records, azure, invariants },
    ledger: new Ledger(store),
    requests: recordRequests(azure, clock),
    events: [],
    /** What was done to the app, for whoever replays the seed. */
    diary: [],
    figures: { processFaults: 0, commands: 0, hardships: 0, shelves: 0 },
    /** Whether the plan's faults of the process strike. */
    isStormy: false,
    /** By workspace: the life that all its new jobs have for now. */
    blights: new Map(),
    /** The app's own machine. Azure's clock is always right. */
    machine: { aheadMs: 0, isDiskFull: false, abandoned: new Set() },
    process: undefined,

    async open(sweepMs) {
      azure.addJob('bystander', {}, scripts.stuck('Queued'));
      await clock.sleep(4 * MINUTE);
      boot();
      void (async () => {
        for (await clock.sleep(sweepMs); !isClosed; await clock.sleep(sweepMs)) sweep();
      })();
    },

    /** Repeats a request until it is answered, as a queue does. Gives `{ value }` or `{ problem }`. */
    async insist(request, tries = Infinity) {
      for (let tried = 0; tried < tries; tried++) {
        const answered = request(stage.process).then(
          (value) => ({ value }),
          (error) => error instanceof Problem && { problem: error },
        );
        const giveUp = new AbortController();
        const answer = await Promise.race([answered, clock.sleep(MINUTE, giveUp.signal)]);
        giveUp.abort();
        if (answer) return answer;
        await clock.sleep(SECOND);
      }
      return {};
    },

    note: (text) => stage.diary.push(`${new Date(clock.now()).toISOString().slice(11, 23)} ${text}`),

    close() {
      isClosed = true;
      stage.process.host.stop();
    },
  };
  records.onStored('shelves', () => stage.figures.shelves++);

  const sweep = () => void stage.process.host.fire('sweeper').catch(() => {});
  function boot() {
    stage.process = startProcess(stage, {
      befalls: (kind) => stage.isStormy && dice.chance(plan.process[kind]) && ++stage.figures.processFaults,
      onCrash: () => clock.sleep(dice.between(0, 30 * SECOND)).then(boot),
    });
    sweep();
  }
  return stage;
}
