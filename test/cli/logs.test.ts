import { expect, it, onTestFinished, vi } from 'vitest';
import { RunHistory } from '../../src/azureml/results/run-history.ts';
import { followLog } from '../../src/cli/following/log-reader.ts';
import { MINUTE } from '../../src/core/base/time.ts';
import { recordedWorkspace } from '../spec/support.ts';
import { scripts } from '../support/doubles/azure.ts';
import { byAttempt, JOB, world } from '../support/world.ts';

it('follows a log through reset connections and an outage, and gives each byte once', async () => {
  const logOf = (attempt) => Array.from({ length: 20 }, (_, line) => `try ${attempt}, line ${line} é\n`).join('');
  const phases = [['Running', 2 * MINUTE]];
  const script = byAttempt(({ attempt }) => ({ ...(attempt === 1 && scripts.exits(1)), phases, log: logOf(attempt) }));
  const faults = { lost: 0.3, outage: 'unreachable', outageFromMs: MINUTE, outageUntilMs: 6 * MINUTE };
  const { start, herd, clock } = world({ script, faults });
  const said = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => said.mockRestore());

  const cursor = { id: await start({ job: JOB }), item: 0, attempt: 1, from: 0 };
  const chunks = [];
  await clock.run(followLog({ herd, isDriven: () => true }, cursor, Infinity, (bytes) => chunks.push(bytes), clock));
  expect(String(Buffer.concat(chunks))).toBe(logOf(1) + logOf(2));
  expect(said.mock.calls.join()).toContain('Trying again');
});

it.each([
  ['Preparing', ['azureml-logs/20_image_build_log.txt'], undefined],
  ['Failed', ['azureml-logs/20_image_build_log.txt'], 'azureml-logs/20_image_build_log.txt'],
  ['Running', ['user_logs/std_log_process_1.txt'], undefined],
  ['Running', ['user_logs/mpi_log.txt', 'user_logs/std_log_process_0.txt'], 'user_logs/std_log_process_0.txt'],
])('the log of a job that is %s with %j is %s', async (status, names, expected) => {
  const body = { status, logFiles: Object.fromEntries(names.map((name) => [name, name])) };
  const { connection } = await recordedWorkspace({
    answer: ({ url }) => url.pathname.endsWith('/details') && { body },
  });
  expect((await new RunHistory(connection).findLog('a')).url).toBe(expected);
});
