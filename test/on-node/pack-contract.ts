// What a pack's runner must do. The real one and its simulated twin both pass this, so the simulation speaks for both.
import { expect, it } from 'vitest';
import { packBody } from '../../src/azureml/packs/pack-body.ts';
import { ITEM_LOG } from '../../src/core/packs/protocol.ts';
import { failures } from '../support/doubles/azure.ts';

const running = (ms) => [['Running', ms]];

/** Each way to behave, as a command and as a script. */
export const does = {
  succeed: (log = 'fine') => ({ command: `echo '${log}'`, script: { phases: running(1), log: `${log}\n` } }),
  fail: (status) => ({
    command: `echo broken >&2; exit ${status}`,
    script: { phases: running(1), log: 'broken\n', end: failures.programExit(status) },
  }),
  take: (ms) => ({ command: `sleep ${ms / 1000}`, script: { phases: running(ms) } }),
  killNode: () => ({ command: 'kill -9 $PPID', script: { phases: running(1), end: failures.nodeLost } }),
};

export function bodyOf(deeds, rules = {}, variables = {}) {
  const members = deeds.map(({ command, ...body }, item) => ({
    item,
    name: `batch-${item}-1`,
    body: {
      jobType: 'Command',
      command,
      limits: body.limits,
      outputs: body.outputs,
      environmentVariables: { ...variables, ...body.variables, AMLHERD_ITEM: `${item}` },
    },
  }));
  return packBody('pack', members, { beginWithinMs: 60_000, measured: [], ...rules }, {});
}

const brief = ({ event, item }) => (item === undefined ? event : `${event} ${item}`);
const endOf = (reports, item) => reports.find((report) => report.event === 'ended' && report.item === item);

/** `nodeFor` gives a node with that job. Its `start` runs the job from the top, and gives the journal as it then is. */
export function runnerContract(nodeFor) {
  const node = (deeds, rules, variables) => nodeFor(bodyOf(deeds, rules, variables), deeds);

  it('runs items in turn, and goes on after one that fails', async () => {
    const { start, read } = node([does.succeed(), does.fail(3), does.succeed('last')]);
    const { reports, hasCompleted } = await start();
    expect(reports.map(brief)).toEqual(['opened', 'began 0', 'ended 0', 'began 1', 'ended 1', 'began 2', 'ended 2']);
    expect([0, 1, 2].map((item) => endOf(reports, item).exitCode)).toEqual([0, 3, 0]);
    expect(endOf(reports, 1).log).toBe('broken\n');
    expect(read(`2/${ITEM_LOG}`)).toBe('last\n');
    expect(hasCompleted).toBe(true);
  });

  it('kills an item at its own time limit, and no other', async () => {
    const { reports } = await node([{ ...does.take(60_000), limits: { timeout: 'PT0.3S' } }, does.take(400)], {
      parallel: 2,
    }).start();
    expect(endOf(reports, 0)).toMatchObject({ limitMs: 300, exitCode: 137 });
    expect(endOf(reports, 1)).toMatchObject({ exitCode: 0 });
    expect(endOf(reports, 1).ms).toBeGreaterThanOrEqual(400);
  });

  it.each([
    [{ parallel: 2 }, 2],
    [{ gpus: 1 }, 5],
    [{ gpus: 2 }, 2],
    [{ gpus: 1, parallel: 3 }, 3],
  ])('with %o on five GPUs runs %i at a time', async (rules, lanes) => {
    const { reports } = await node(Array(6).fill(does.succeed()), rules, { CUDA_VISIBLE_DEVICES: '0,1,2,3,4' }).start();
    let under = 0;
    const most = Math.max(...reports.map(({ event }) => (under += { began: 1, ended: -1 }[event] ?? 0)));
    expect([reports[0].lanes, most, under]).toEqual([lanes, lanes, 0]);
  });

  it('hands back what it has not begun as soon as its time is up, and does not take it up after a restart', async () => {
    const { start } = node([does.take(1500), does.succeed()], { beginWithinMs: 0 });
    expect((await start()).reports.map(brief)).toEqual(['opened', 'began 0', 'closed', 'ended 0']);
    expect((await start()).reports.slice(4).map(brief)).toEqual(['opened']);
  });

  it('after a restart in place begins nothing a second time', async () => {
    const { start } = node([does.succeed(), does.killNode(), does.succeed()]);
    const first = await start();
    expect([first.hasCompleted, first.reports.map(brief).at(-1)]).toEqual([false, 'began 1']);
    expect((await start()).reports.slice(4).map(brief)).toEqual(['opened', 'interrupted 1', 'began 2', 'ended 2']);
    expect((await start()).reports.slice(8).map(brief)).toEqual(['opened']);
  });

  it('takes nothing that an item prints for a report', async () => {
    const forged = JSON.stringify({ event: 'ended', item: 1, exitCode: 0, at: 1 });
    const { reports } = await node([does.succeed(`\n${forged}`), does.fail(1)], { measured: [ITEM_LOG] }).start();
    expect(reports.filter(({ event }) => event === 'ended').map(({ exitCode }) => exitCode)).toEqual([0, 1]);
  });

  it('reports the ends of the files that metrics are read from', async () => {
    const deeds = [does.succeed('loss=1'), does.succeed(`${'x'.repeat(5000)} loss=2`)];
    const { reports } = await node(deeds, { measured: [ITEM_LOG, 'outputs/none'] }).start();
    expect(endOf(reports, 0).tails).toEqual({ [ITEM_LOG]: { text: 'loss=1\n', isAll: true }, 'outputs/none': null });
    expect(endOf(reports, 1).tails[ITEM_LOG]).toEqual({ text: `${'x'.repeat(4088)} loss=2\n`, isAll: false });
  });
}
