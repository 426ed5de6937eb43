import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { project } from '../../support/command-line.ts';
import { pathWith } from '../../support/conda.ts';

const PATH = pathWith('python=3.12', 'mlflow-skinny=3');
const QUIET = { MLFLOW_DISABLE_TELEMETRY: 'true', DO_NOT_TRACK: 'true' };

it("ranks what MLflow's own Python client logs to the local workspace", async () => {
  const job = {
    code: './src',
    command: 'python3 train.py ${{inputs.x}}',
    environment: 'azureml:env:1',
    environment_variables: QUIET,
  };
  const metric = { name: 'val/loss', goal: 'minimize', also: ['accuracy', { name: 'gpu use', take: 'mean' }] };
  const { json, variables } = project({
    'batch.json': JSON.stringify({ job, matrix: { x: [3, -1, 1, 2] }, metric, retry: 1, poll: '1s' }),
    'src/train.py': readFileSync(new URL('train.py', import.meta.url), 'utf8'),
  });
  variables.PATH = PATH;
  const { best } = await json('run', 'batch.json', '--local');

  expect(best).toMatchObject({ params: { x: '1' }, metric: 1.2, also: { accuracy: 0, 'gpu use': 85 } });
  expect((await json('results')).map(({ metric, noMetric }) => metric ?? noMetric)).toEqual([
    1.2,
    2.2,
    3.2,
    'val/loss is NaN.',
  ]);
});
