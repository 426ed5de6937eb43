import { describe, expect, it } from 'vitest';
import { eventually, HISTORY, served } from './support.ts';

const bound = (path) => ({ job_input_type: 'literal', value: `\${{parent.${path}}}` });
const promoted = (name) => ({ type: 'literal', value: `\${{parent.outputs.${name}}}` });
const FOLDER = { type: 'uri_folder' };

async function pipelines(options) {
  const at = await served(options);
  let version = 0;
  /** Registers a component, and gives a node that uses it. */
  const step = async (spec, node) => {
    const componentSpec = { type: 'command', ...spec };
    const { body } = await at.send('PUT', `components/c/versions/${++version}`, { properties: { componentSpec } });
    return { type: componentSpec.type, componentId: body.id, ...node };
  };
  const start = (jobs, more) => at.send('PUT', 'jobs/p', { properties: { jobType: 'Pipeline', jobs, ...more } });
  const children = async () => {
    const { value } = await at.get(`${HISTORY}/runs/p/children`);
    return Object.fromEntries(value.map((child) => [child.displayName, child]));
  };
  return { ...at, step, start, children };
}

describe('a pipeline that really runs', () => {
  it('passes outputs in dependency order, through a nested pipeline, with defaults and optional inputs', async () => {
    const { step, start, ended, workspace, get } = await pipelines();
    const shout = await step(
      {
        command:
          'echo $(cat ${{inputs.from}}/word) ${{inputs.mark}} $[[--never ${{inputs.extra}}]] > ${{outputs.to}}/word',
        inputs: { from: FOLDER, mark: { default: '!' }, extra: { optional: 'True' } },
        outputs: { to: FOLDER },
      },
      { inputs: { from: bound('inputs.words'), extra: bound('inputs.extra') }, outputs: { to: promoted('loud') } },
    );
    const inner = await step(
      {
        type: 'pipeline',
        jobs: { shout },
        inputs: { words: FOLDER, extra: { optional: true } },
        outputs: { loud: FOLDER },
      },
      { inputs: { words: bound('jobs.say.outputs.out') }, outputs: { loud: promoted('result') } },
    );
    const say = await step(
      { command: 'echo ${{inputs.word}} > ${{outputs.out}}/word', outputs: { out: FOLDER } },
      { inputs: { word: bound('inputs.word') } },
    );
    const inputs = { word: { jobInputType: 'literal', value: 'hello' } };
    await start({ inner, say }, { inputs, outputs: { result: { jobOutputType: 'uri_folder' } } });

    expect(await ended('p')).toMatchObject({ status: 'Completed' });
    expect(workspace.blob('azureml-blobstore/azureml/p/result/word')).toBe('hello !\n');
    workspace.setFaults({ lagMs: 0 });
    expect((await get('jobs')).value).toMatchObject([{ name: 'p' }]);
  });

  it('names a failed step, keeps the reason with it, and skips only what needs it', async () => {
    const { step, start, ended, children, log } = await pipelines();
    await start({
      bad: await step({ command: 'echo broken; exit 4', outputs: { out: FOLDER } }),
      after: await step({ command: 'true' }, { inputs: { x: bound('jobs.bad.outputs.out') } }),
      apart: await step({ command: 'true' }),
    });
    expect((await ended('p')).error.error.message).toContain('Failed nodes: /bad.');
    const { bad, after, apart } = await children();
    expect([bad.error.error.message, await log(bad.runId)]).toEqual([
      expect.stringContaining('status code 4'),
      'broken\n',
    ]);
    expect([after, apart.status]).toEqual([undefined, 'Completed']);
  });

  it.each([
    ['a Spark step', { type: 'spark' }, "step 'odd': it runs command and pipeline steps, not spark"],
    [
      "a registry's component",
      { componentId: 'azureml://registries/r/components/c/versions/1' },
      'not in this workspace',
    ],
    ['a cycle', { inputs: { x: bound('jobs.odd.outputs.out') } }, 'odd > odd'],
  ])('refuses %s before any step runs', async (_what, node, reason) => {
    const { step, start, ended, children } = await pipelines();
    await start({ fine: await step({ command: 'true' }), odd: await step({ command: 'true' }, node) });
    expect([(await ended('p')).error.error.message, await children()]).toEqual([expect.stringContaining(reason), {}]);
  });

  it('cancels its steps with it', async () => {
    const { step, start, ended, children, send } = await pipelines();
    await start({ slow: await step({ command: 'sleep 600' }) });
    await eventually(async () => expect((await children()).slow.status).toBe('Running'));
    await send('POST', 'jobs/p/cancel');
    expect([(await ended('p')).status, (await children()).slow.status]).toEqual(['Canceled', 'Canceled']);
    expect((await send('POST', 'jobs/p/cancel')).text).toContain('CancelPipelineRunInTerminalStatus');
  });

  it('goes on in a reopened workspace when none of its steps was lost', async () => {
    const first = await pipelines({ slots: 1 });
    await first.put('hog', { command: 'sleep 600' });
    await first.start({ only: await first.step({ command: 'true' }) });
    await first.workspace.close();
    const { ended, workspace } = await served({ folder: first.folder });
    expect([(await ended('p')).status, workspace.jobs().length]).toEqual(['Completed', 3]);
  });
});

describe('a job on several nodes', () => {
  const processLog = (rank) => `user_logs/std_log_process_${rank}.txt`;
  const on = (instanceCount, distribution) => ({ resources: { instanceCount }, distribution });

  it("gives each process PyTorch's variables, and each job its own port", async () => {
    const { run, log } = await served();
    const command = 'echo $RANK $LOCAL_RANK $NODE_RANK $WORLD_SIZE $MASTER_ADDR:$MASTER_PORT';
    const job = { command, ...on(2, { distributionType: 'PyTorch', processCountPerInstance: 2 }) };
    await Promise.all([run('a', job), run('b', job)]);
    const main = (await log('a', processLog(0))).split(' ').at(-1);
    expect([main, await log('a', processLog(3))]).toEqual([
      expect.stringMatching(/^127.0.0.1:\d+\n/),
      `3 1 1 4 ${main}`,
    ]);
    expect(await log('b', processLog(0))).not.toContain(main);
  });

  it("gives MPI's ranks, and each node its own folder", async () => {
    const { run, log } = await served();
    const command = 'touch rank$OMPI_COMM_WORLD_RANK-of-$OMPI_COMM_WORLD_SIZE; ls -d rank*';
    await run('a', { command, ...on(2, { distributionType: 'Mpi', processCountPerInstance: 1 }) });
    expect([await log('a', processLog(0)), await log('a', processLog(1))]).toEqual(['rank0-of-2\n', 'rank1-of-2\n']);
  });

  it("ends with TensorFlow's workers, not its parameter servers", async () => {
    const { run, log } = await served();
    const command = `echo "$TF_CONFIG"; case "$TF_CONFIG" in *'"type":"ps"'*) sleep 600;; esac`;
    const { status } = await run('a', {
      command,
      ...on(2, { distributionType: 'TensorFlow', parameterServerCount: 1 }),
    });
    const { cluster, task } = JSON.parse(await log('a', processLog(1)));
    expect([status, task, new Set([...cluster.worker, ...cluster.ps]).size]).toEqual([
      'Completed',
      { type: 'worker', index: 1 },
      3,
    ]);
  });

  it('fails as one, naming the log of the process that died', async () => {
    const { run } = await served();
    const { error } = await run('a', {
      command: '[ $RANK = 1 ] && exit 7; sleep 600',
      ...on(3, { distributionType: 'PyTorch' }),
    });
    expect(error.error.message).toMatch(/status code 7\..*std_log_process_1\.txt/);
  });
});
