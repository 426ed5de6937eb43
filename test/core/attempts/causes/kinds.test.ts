import { expect, it } from 'vitest';
import { mask } from '../../../../src/core/attempts/causes/headline.ts';
import { crash, failureOf, torchrun, traceback } from './support.ts';

const OOM = 'torch.OutOfMemoryError: CUDA out of memory.';
const WATCHDOG = `terminate called after throwing an instance of 'c10::DistBackendError'
  what():  [Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=3)\n`;

it.each([
  'The job ended on a hardware failure.',
  'The compute node was deallocated.',
  'Node tvmps_1 (10.0.0.4) is unusable.',
  'Lost connection to the node.',
])('a lost machine is never a failure of the set-up: %s', (message) => {
  const { cause, setUp } = failureOf({ message, codes: ['ServiceError'] });
  expect({ cause, setUp }).toEqual({ cause: 'infrastructure', setUp: undefined });
});

it.each([
  ['invalid', 'UserScriptFilledDisk: User script filled the disk.'],
  ['invalid', 'Training feature is not enabled.'],
  ['invalid', 'Unable to upload project files because the authorization failed.'],
  ['invalid', 'Unable to mount data store blobs. Give either an account key or SAS token.'],
  ['invalid', 'Your total snapshot size exceeds the limit of 300 MB.'],
  ['infrastructure', 'Service invocation timed out.'],
  ['infrastructure', 'The Kubernetes cluster is not reachable.'],
  ['out_of_memory', 'The container reached its memory limit.'],
])('Azure means %s by: %s', (cause, message) => {
  expect(failureOf({ message }).cause).toBe(cause);
});

it("shows a Kubernetes compute's reason without its wrapping", () => {
  const message = 'AzureML Kubernetes job failed. 400:{"Msg":"An error when attempting to connect","Code":400}';
  expect(failureOf({ message })).toMatchObject({
    cause: 'infrastructure',
    line: 'An error when attempting to connect',
  });
});

it.each([
  ['out_of_memory', OOM, traceback(OOM) + WATCHDOG + torchrun(-6)],
  ['program', 'collective operation timeout', WATCHDOG + torchrun(-6)],
  ['out_of_memory', OOM, traceback(OOM) + traceback('RuntimeError: The engine died. See root cause above.')],
  ['out_of_memory', 'RESOURCE_EXHAUSTED', traceback('XlaRuntimeError: RESOURCE_EXHAUSTED: Error allocating a buffer')],
  ['program', 'KeyError', `${traceback('KeyError: 1')}Error in atexit._run_exitfuncs:\n${traceback('OSError: shut')}`],
  ['program', 'FileNotFoundError', traceback("FileNotFoundError: No such file: '/mnt/out_of_memory/a.csv'")],
  ['program', 'KeyError', 'KeyError: 1\nThe above exception was the direct cause of it\n'.repeat(12_000)],
])('a log that ends in %s shows %s (%#)', (cause, line, log) => {
  expect(crash(log)).toMatchObject({ cause, line: expect.stringContaining(line) });
});

it.each([
  ['infrastructure', 'ReadTimeoutError: Read timed out.', 'CondaValueError: pip returned an error'],
  ['invalid', 'ERROR: No matching distribution found for throttler==9', 'failed\nCondaEnvException: Pip failed'],
])("a build is %s by pip's error, whatever conda adds", (cause, error, footer) => {
  const logs = { 'azureml-logs/20_image_build_log.txt': `${error}\n${footer}\n` };
  expect(failureOf({ message: 'Image build failed.', logs })).toMatchObject({
    cause,
    line: expect.stringContaining(error),
  });
});

it.each(['request failed (#)', '<Response [#]>', 'HTTP/1.1 #', 'HTTPError: #', '{"statusCode": #}'])(
  'groups keep the status in %s',
  (form) => {
    expect(mask(form.replace('#', '403'))).not.toBe(mask(form.replace('#', '503')));
  },
);
