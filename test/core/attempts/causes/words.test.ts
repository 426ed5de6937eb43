import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { errorsOf, messageOf } from '../../../../src/azureml/results/runs.ts';
import { headline, mask } from '../../../../src/core/attempts/causes/headline.ts';
import { isQuota } from '../../../../src/core/attempts/causes/quota.ts';
import { AZURE_SIGNS, findSign, PROGRAM_SIGNS } from '../../../../src/core/attempts/causes/signs.ts';
import { failures } from '../../../support/doubles/azure.ts';
import { describeOutside, outside } from '../../../support/outside-files.ts';
import { crash, failureOf, torchrun, traceback } from './support.ts';

const OOM = 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB';
const BUG = 'ValueError: bad shape';
const KILLED = 'signal 9 (SIGKILL';
const SEGFAULT = 'segmentation fault';
const epochs = 'epoch 1 loss=0.9\nepoch 2 loss=0.5\nepoch 3 loss=0.3\n';

it.each([
  ['Azure', AZURE_SIGNS],
  ['a program', PROGRAM_SIGNS],
])('each sign in the words of %s is the first to match its own example', (_, signs) => {
  expect(signs.filter((sign) => findSign(sign.example[0], signs) !== sign)).toEqual([]);
});

describeOutside('real messages of Azure ML', () => {
  it('each get their cause, and a line that is more than a preamble', () => {
    const cases = readFileSync(outside('corpus/failures/azure-messages.jsonl'), 'utf8').trim().split('\n');
    expect(cases.length).toBeGreaterThan(20);
    for (const run of cases.map((line) => JSON.parse(line))) {
      const { cause, line } = failureOf({ message: messageOf(run), codes: errorsOf(run).map(({ code }) => code) });
      expect.soft([run.cause, ...(run.or ?? [])], line).toContain(cause);
      expect.soft(line).not.toMatch(/^(AzureMLCompute job|Execution) failed|\n/);
    }
  });
});

describe('the error that ended a program', () => {
  const prefixed = (prefix, text) => text.replace(/^(?=.)/gm, prefix);
  const deepspeed = (code) => `[2025-01-01 00:00:00,000] [INFO] [launch.py:315:sigkill_handler] Killing subprocess 7
[2025-01-01 00:00:00,000] [ERROR] [launch.py:321:sigkill_handler] ['python', ${"'--flag', ".repeat(200)}] exits with return code = ${code}\n`;
  const raisedFrom = '\nThe above exception was the direct cause of the following exception:\n\n';

  it.each([
    ['behind torchrun', 'out_of_memory', OOM, prefixed('[rank1]: ', traceback(OOM)) + torchrun(1)],
    ['behind torchrun, which killed the other ranks', 'program', BUG, traceback(BUG) + torchrun(1)],
    ['as a signal that only torchrun saw', 'out_of_memory', KILLED, epochs + torchrun(-9)],
    ['as a crash that only torchrun saw', 'program', SEGFAULT, torchrun(-11)],
    [
      'behind a rank that lost its peer',
      'out_of_memory',
      OOM,
      traceback(OOM) + traceback('RuntimeError: [gloo/pair.cc:534] Connection closed by peer') + torchrun(1),
    ],
    [
      'behind accelerate',
      'program',
      BUG,
      traceback(BUG) +
        traceback("subprocess.CalledProcessError: Command '['python']' returned non-zero exit status 1."),
    ],
    [
      'as a signal that only accelerate saw',
      'out_of_memory',
      KILLED,
      traceback("subprocess.CalledProcessError: Command '['python']' died with <Signals.SIGKILL: 9>."),
    ],
    ['behind DeepSpeed', 'program', BUG, traceback(BUG) + deepspeed(1)],
    ['as a signal that only DeepSpeed saw', 'out_of_memory', KILLED, deepspeed(-9)],
    [
      'behind mpirun',
      'out_of_memory',
      OOM,
      `${prefixed('[1,0]<stderr>:', traceback(OOM))}-----\nPrimary job  terminated normally, but 1 process returned\na non-zero exit code.\n  Exit code:    1\n`,
    ],
    [
      'as a signal that only mpirun saw',
      'out_of_memory',
      KILLED,
      'mpirun noticed that process rank 1 with PID 0 on node a exited on signal 9 (Killed).\n-----\n',
    ],
    [
      'behind Ray',
      'out_of_memory',
      OOM,
      prefixed('(RayTrainWorker pid=4) ', traceback(OOM)) +
        traceback('ray.train.base_trainer.TrainingFailedError: The Ray Train run failed.'),
    ],
    [
      'behind a tracker and a wrapper',
      'out_of_memory',
      OOM,
      `${traceback(OOM)}${'wandb: error 0.3\n'.repeat(40)}Error: training failed\n`,
    ],
    [
      "behind Python's clean-up",
      'out_of_memory',
      OOM,
      `${traceback(OOM)}Exception ignored in: <function close>\n${traceback(BUG)}`,
    ],
    ['inside a wrapper', 'out_of_memory', OOM, traceback(OOM) + raisedFrom + traceback('RuntimeError: forward pass')],
    [
      'of a data loader',
      'out_of_memory',
      'Killed',
      traceback('RuntimeError: DataLoader worker (pid 5) is killed by signal: Killed.') +
        raisedFrom +
        traceback('RuntimeError: DataLoader worker (pid(s) 5) exited unexpectedly'),
    ],
    [
      'of joblib, for memory',
      'out_of_memory',
      KILLED,
      `${traceback('joblib.TerminatedWorkerError: A segmentation fault or an excessive memory usage.')}\nThe exit codes of the workers are {SIGKILL(-9)}\n`,
    ],
    [
      'of joblib, for a crash',
      'program',
      SEGFAULT,
      `${traceback('joblib.TerminatedWorkerError: A segmentation fault or an excessive memory usage.')}\nThe exit codes of the workers are {SIGSEGV(-11)}\n`,
    ],
    [
      'of NumPy',
      'out_of_memory',
      '74.5 GiB',
      traceback('numpy._core._exceptions._ArrayMemoryError: Unable to allocate 74.5 GiB for an array'),
    ],
    [
      'of JAX',
      'out_of_memory',
      'RESOURCE_EXHAUSTED',
      traceback('jaxlib.XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9 bytes.'),
    ],
    ['of any class', 'program', 'jobs.Abort: no rows', `${traceback('jobs.Abort: no rows')}bye\n`],
    [
      'of Node',
      'program',
      'TypeError: x is not',
      'a.js:1\n  throw new Error(x)\n  ^\n\nTypeError: x is not a function\n    at f (a.js:1:1)\n\nNode.js v20.20.2\n',
    ],
    [
      "of Node's heap",
      'out_of_memory',
      'heap',
      'FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory\n 1: 0xb8 node::Abort()\n 2: 0xa9 node::OOMErrorHandler()\nAborted (core dumped)\n',
    ],
    [
      'of R, for memory',
      'out_of_memory',
      'cannot allocate vector',
      'Error: cannot allocate vector of size 29.7 Gb\nExecution halted\n',
    ],
    [
      'of R',
      'program',
      "no package called 'x'",
      "Error in library(x) : \n  there is no package called 'x'\nCalls: main\nExecution halted\n",
    ],
    [
      'of Java',
      'out_of_memory',
      'Java heap space',
      'Exception in thread "main" java.lang.RuntimeException: fit\n\tat A.main(A.java:3)\nCaused by: java.lang.OutOfMemoryError: Java heap space\n\tat A.fit(A.java:9)\n\t... 1 more\n',
    ],
    [
      'of C++',
      'out_of_memory',
      'bad_alloc',
      "terminate called after throwing an instance of 'std::bad_alloc'\n  what():  std::bad_alloc\n",
    ],
    ['of a shell', 'program', 'pyton: command not found', 'bash: line 1: pyton: command not found\n'],
    ["of a shell's child", 'out_of_memory', KILLED, 'run.sh: line 3:    41 Killed                  python train.py\n'],
    [
      'of a broken GPU',
      'infrastructure',
      'ECC',
      traceback('RuntimeError: CUDA error: uncorrectable ECC error encountered') +
        traceback('RuntimeError: NCCL error') +
        torchrun(-6),
    ],
    [
      'after a warning of memory',
      'program',
      BUG,
      `2025-01-01 00:00:00.1: W bfc_allocator.cc:296] Allocator ran out of memory.\n${traceback(BUG)}`,
    ],
    ['after memory ran out and it went on', 'program', BUG, traceback(OOM) + traceback(BUG)],
    [
      'with words that would be signs from Azure',
      'program',
      'quota',
      traceback('KeyError: the node was preempted, its quota not found'),
    ],
    [
      'with the name of a file',
      'program',
      'out-of-memory.csv',
      traceback("FileNotFoundError: 'data/out-of-memory.csv'"),
    ],
    ['as a mere complaint', 'program', 'cannot open rows.csv', 'cannot open rows.csv\nbye\n'],
  ])('is found %s', (_, cause, line, log) => {
    const failure = crash(log);
    expect(failure).toMatchObject({ cause, line: expect.stringContaining(line) });
    expect(failure.setUp ?? failure.quota).toBeUndefined();
    expect(failure.log.length).toBeLessThan(1700);
  });

  it.each([
    ['a measure', 'mean_squared_error=0.22\n', 139, 'program', SEGFAULT],
    ['an error before a signal', traceback(BUG), 137, 'out_of_memory', KILLED],
    ['a lack of memory that it survived', traceback(OOM) + epochs, 1, 'program', 'Exit status 1.'],
    ['a warning', 'WARNING: out of memory, so the batch is split\n', 3, 'program', 'Exit status 3.'],
  ])('is not %s', (_, log, exitCode, cause, line) => {
    expect(crash(log, exitCode)).toMatchObject({ cause, line: expect.stringContaining(line) });
  });

  it.each([
    [`status code 1. Please check log file 'a.txt' for error details. Error: ${traceback(OOM)}`, 'out_of_memory', OOM],
    [`status code 1. Error: ${'x\n'.repeat(900)}${traceback(BUG)}`, 'program', BUG],
    ['status code 1.\nError: RateLimitError: You exceeded your quota of 0', 'program', 'RateLimitError'],
    ['status code 1. Error: RuntimeError: the job was preempted', 'program', 'RuntimeError'],
    ['status code 137. The node was preempted.', 'preempted', 'preempted'],
  ])("is found in Azure's quotation when there is no log (%#)", (rest, cause, line) => {
    const failure = failureOf({ message: `Execution failed. User process 'preempt.sh' exited with ${rest}` });
    expect(failure).toMatchObject({ cause, line: expect.stringContaining(line) });
    expect(failure.message.length).toBeLessThanOrEqual(1000);
  });
});

describe("a failure of Azure's set-up", () => {
  const retry =
    "WARNING: Retrying (Retry(total=0)) after connection broken by 'ReadTimeoutError(pypi.org)': /simple/torch/";
  const noVersion = (versions) =>
    `ERROR: Could not find a version that satisfies the requirement torch==9 (from versions: ${versions})\nERROR: No matching distribution found for torch==9\nCondaEnvException: Pip failed`;

  it.each([
    [
      'invalid',
      undefined,
      'ResolvePackageNotFound: - pytorch=9',
      failures.imageBuild('ResolvePackageNotFound:\n  - pytorch=9'),
    ],
    ['invalid', undefined, 'found for torch==9', failures.imageBuild(`${retry}\n${noVersion('1.0, 2.0')}`)],
    ['infrastructure', true, 'ReadTimeoutError', failures.imageBuild(`${retry}\n${noVersion('none')}`)],
    [
      'infrastructure',
      true,
      'HTTP 000',
      failures.imageBuild('CondaHTTPError: HTTP 000 CONNECTION FAILED for url <x>\nElapsed: -'),
    ],
    ['invalid', undefined, 'locate package', failures.imageBuild('E: Unable to locate package heartbeat')],
    ['invalid', undefined, 'authentication required', failures.imageRefused],
    ['infrastructure', true, 'handshake timeout', failures.imagePull],
    ['infrastructure', true, 'execution-wrapper', failures.containerStart],
    ['invalid', undefined, 'paths/preempt', failures.missingData('azureml://datastores/a/paths/preempt')],
    ['infrastructure', true, 'Cannot connect', failures.throttledData('azureml://datastores/a/paths/b')],
    ['invalid', undefined, 'Identity', { message: 'Identity of the specified managed compute gpu is not found' }],
    ['invalid', undefined, 'datastore', { message: 'Failed to submit job: 404 (Could not find datastore: scans.)' }],
    [
      'infrastructure',
      true,
      'DATA_CAPABILITY',
      { message: "OrchestrateJobError: Service 'DATA_CAPABILITY' returned code 500" },
    ],
    ['infrastructure', undefined, 'NodeLost', failures.nodeLost],
    ['preempted', undefined, 'pre-empted', failures.preempted],
  ])('is %s, with setUp %s, for "%s"', (cause, setUp, line, failure) => {
    const found = failureOf(failure);
    expect([found.cause, found.setUp, found.line]).toEqual([cause, setUp, expect.stringContaining(line)]);
  });

  it('is not a fault of the service after the command has run', () => {
    const logs = { 'user_logs/std_log.txt': epochs };
    expect(failureOf({ message: 'InternalServerError', logs })).not.toHaveProperty('setUp');
  });
});

it.each([
  [true, failures.quotaExceeded.message],
  [
    true,
    'Operation results in exceeding quota limits. Maximum allowed: 20, Current in use: 20, Additional requested: 2.',
  ],
  [
    true,
    'The amount of additional CPU quota requested is 8, and you are currently using 14. Your amount of maximum quota is 20.',
  ],
  [false, failures.noQuota.message],
  [false, 'It has a total vCPU quota of 4 and cannot accomodate for at least 1 requested node which maps to 24 vCPUs'],
  [false, 'Exceeding approved quota. Current Limit: 6, Current Usage: 6, Additional Required: 24'],
  [false, 'JobNodeCountExceedsCoreQuota'],
])('waiting for quota helps: %s, for "%s"', (helps, message) => {
  expect(isQuota(message)).toBe(helps);
  expect(failureOf({ message })).toMatchObject(helps ? { quota: true } : { cause: 'invalid' });
});

it.each([
  [false, 'HTTP Error 403: no', 'HTTP Error 503: no'],
  [false, 'HTTPError: 500 Server Error', 'HTTPError: 503 Server Error'],
  [false, 'OSError: [Errno 5]', 'OSError: [Errno 28]'],
  [false, 'Exit status 2.', 'Exit status 3.'],
  [true, 'bad row 403 at 0x7f3a', 'bad row 503 at 0x7fb1'],
  [true, 'Tried to allocate 512.00 MiB', 'Tried to allocate 20.00 MiB'],
])('failures are alike: %s, for "%s" and "%s"', (alike, one, other) => {
  expect(mask(one) === mask(other)).toBe(alike);
});

it.each([
  [{ cause: 'preempted', message: failures.preempted.message }, /^PreemptionError/],
  [
    { cause: 'program', message: failures.programExit(1).message, log: 'Error: no\n    at f\nNode.js v20' },
    /^Error: no$/,
  ],
  [{ cause: 'program', message: failures.programExit(139).message, log: 'error=0.22' }, /SIGSEGV/],
])('a failure that was stored without its reason still gets a good line (%#)', (failure, line) => {
  expect(headline(failure)).toMatch(line);
});
