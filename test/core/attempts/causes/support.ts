import { headline } from '../../../../src/core/attempts/causes/headline.ts';
import { readLog } from '../../../../src/core/attempts/causes/logs.ts';
import { diagnose } from '../../../../src/core/attempts/diagnose.ts';
import { failures } from '../../../support/doubles/azure.ts';

/** The failure of a job with this message, and perhaps one log. `line` is what a person is shown. */
export function failureOf({ message, codes = ['UserError'], logs = {} }) {
  const [log] = Object.entries(logs).map(([name, text]) => readLog(name, text, message ?? ''));
  const failure = diagnose({ status: 'Failed' }, { complete: true, codes, message, log }, 0);
  return { ...failure, line: headline(failure) };
}

export const crash = (log, exitCode = 1) =>
  failureOf({ ...failures.programExit(exitCode), logs: { 'user_logs/std_log.txt': log } });

export const traceback = (error) =>
  `Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n    fit()\n${error}\n`;

export const torchrun = (
  exitCode,
) => `E0101 00:00:00.000000 7 api.py:869] failed (exitcode: ${exitCode}) local_rank: 1 (pid: 8) of binary: python
${traceback('torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ')}=====
train.py FAILED
-----
Failures:
${'[1]:\n  rank      : 0 (local_rank: 0)\n  exitcode  : -9 (pid: 9)\n  error_file: <N/A>\n'.repeat(8)}-----
Root Cause (first observed failure):
[0]:
  exitcode  : ${exitCode} (pid: 8)
  error_file: <N/A>
=====
`;
