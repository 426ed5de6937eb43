import { Problem } from '../base/problem.ts';
import { readComputeName } from '../base/site.ts';

/** Reads `AMLHERD_CAPS`, such as `gpu=16,cpu=200`: the most live jobs on each compute, across all batches. */
export function parseCaps(setting = ''): Map<string, number> {
  const entries = setting.split(',').filter((entry) => entry.trim());
  return new Map(
    entries.map((entry) => {
      const [, name = '', cap] = /^([^=]*)=\s*([1-9]\d*)\s*$/.exec(entry) ?? [];
      const compute = readComputeName(name);
      if (compute) return [compute, Number(cap)];
      throw new Problem('invalid', {
        code: 'bad_cap',
        place: 'AMLHERD_CAPS',
        message: `${JSON.stringify(entry.trim())} is no cap.`,
        remedy: 'Write each as [WORKSPACE/]COMPUTE=JOBS, with commas between: gpu=16,cpu=200',
      });
    }),
  );
}
