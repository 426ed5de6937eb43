import { describe, expect, it } from 'vitest';
import { resolveReferences } from '../../src/azureml/assets/references.ts';
import { Jobs } from '../../src/azureml/jobs/jobs.ts';
import { warningsOf } from '../../src/spec/batch/warnings.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { describeOutside } from '../support/outside-files.ts';
import { schemaErrors } from './azure-schema.ts';
import { bodiesOf, bodyOf, JOB, problemOf, readFiles, recordedWorkspace } from './support.ts';

describe('a pipeline', () => {
  const prepare = { ...JOB, command: 'prepare ${{outputs.clean}}', outputs: { clean: null } };
  const train = {
    ...JOB,
    command: 'train ${{inputs.data}} ${{inputs.lr}} ${{params.note}}',
    inputs: { data: '${{parent.jobs.prepare.outputs.clean}}', lr: '${{parent.inputs.lr}}' },
  };
  const batchOf = (jobs, matrix = {}) => ({
    job: { type: 'pipeline', inputs: { lr: 1 }, jobs: { prepare, train, ...jobs } },
    matrix: { lr: [0.5, 2], note: ['two words', 'one'], ...matrix },
  });

  it('takes a matrix over its inputs, and all items share its components', () => {
    const batch = parseBatch(batchOf({}));
    const bodies = bodiesOf(batch);
    expect(bodies.map(({ inputs }) => inputs.lr.value)).toEqual(['0.5', '0.5', '2', '2']);
    expect(new Set(bodies.map(({ jobs }) => jobs.train.componentId)).size).toBe(1);
    expect(bodies[0].jobs.train.environment_variables).toMatchObject({ PARAM_NOTE: 'two words', AMLHERD_ITEM: '0' });
    expect(batch.jobs[0].jobs.train.component.inputs).toEqual({ data: { type: 'uri_folder' }, lr: { type: 'string' } });
  });

  const needsSize = { ...JOB, inputs: { size: { type: 'integer' } } };
  const bound = (data) => ({ train: { ...train, inputs: { ...train.inputs, data } } });
  it.each([
    [bound('${{parent.inputs.rl}}'), 'job.jobs.train.inputs.data', 'Did you mean "lr"?'],
    [bound('${{parent.jobs.prepar.outputs.clean}}'), 'job.jobs.train.inputs.data', 'Did you mean "prepare"?'],
    [bound('${{parent.jobs.prepare.outputs.claen}}'), 'job.jobs.train.inputs.data', 'Did you mean "clean"?'],
    [{ end: { ...JOB, outputs: { o: '${{parent.outputs.o}}' } } }, 'job.jobs.end.outputs.o', 'Declare it'],
    [{ end: { ...JOB, command: 'a ${{inputs.x}}' } }, 'job.jobs.end.command', 'no "x"'],
    [{ end: { command: 'a' } }, 'job.jobs.end', 'no "environment"'],
    [{ end: { component: needsSize } }, 'job.jobs.end', 'needs the input "size"'],
    [{ end: { component: needsSize, inputs: { szie: 1 } } }, 'job.jobs.end.inputs.szie', 'Did you mean "size"?'],
    [{ end: { type: 'if_else' } }, 'job.jobs.end.type', '"if_else"'],
    [
      {
        prepare: { ...prepare, inputs: { back: '${{parent.jobs.train.outputs.model}}' } },
        train: { ...train, outputs: { model: null } },
      },
      'job.jobs.prepare',
      'prepare -> train -> prepare',
    ],
  ])('is checked before anything is sent: %#', async (jobs, place, words) => {
    const problem = await problemOf(() => parseBatch(batchOf(jobs)));
    expect([problem.place, `${problem.message} ${problem.remedy}`]).toEqual([place, expect.stringContaining(words)]);
  });

  it('refuses a value that a binding would carry into a command unquoted', async () => {
    const problem = await problemOf(() => parseBatch(batchOf({}, { lr: ['1', '2; reboot'] })));
    expect(problem).toMatchObject({ code: 'unsafe_value', place: 'job.jobs.train.inputs.lr' });
  });

  const say = { ...JOB, command: 'say ${{params.v}}' };
  const space = { search_space: {}, objective: { goal: 'minimize', primary_metric: 'loss' } };
  it.each([
    { jobs: { outer: { type: 'pipeline', component: { type: 'pipeline', jobs: { say } } } } },
    { jobs: { search: { type: 'sweep', trial: say, ...space } } },
    { component: { type: 'pipeline', jobs: { say } } },
  ])('writes a parameter into a command that gets no variables: %#', async (steps) => {
    const read = (v) => parseBatch({ job: { type: 'pipeline', ...steps }, matrix: { v } });
    const { connection, puts } = await recordedWorkspace();
    await resolveReferences(read(['a', 'b']), connection);
    const commands = puts(/components/).flatMap(({ body }) => JSON.parse(body).properties.componentSpec.command ?? []);
    expect(commands.sort()).toEqual(['say a', 'say b']);
    expect((await problemOf(() => read(['a b']))).code).toBe('unsafe_value');
  });

  it('passes on a setting that it does not know, as az ml does, and says so', () => {
    const batch = parseBatch({ type: 'pipeline', jobs: { prepare }, settings: { default_datestore: 'azureml:d' } });
    expect(bodiesOf(batch)[0].settings).toEqual({ default_datestore: 'azureml:d' });
    expect(warningsOf(batch)).toEqual([expect.stringContaining('Did you mean "default_datastore"?')]);
  });

  it("repeats on a step how its component runs, under the step's own word", () => {
    const nodes = { resources: { instance_count: 2 }, distribution: { type: 'torch.distributed' } };
    const spark = { type: 'spark', code: 'azureml:c:1', entry: { file: 'a.py' }, conf: { cores: 1, memory: '2g' } };
    const steps = {
      wide: { component: { ...JOB, ...nodes } },
      wider: { component: { ...JOB, ...nodes }, resources: { instance_count: 4 } },
      wrangle: { type: 'spark', component: spark, compute: 'azureml:pool', conf: { cores: 2 } },
    };
    expect(bodyOf({ type: 'pipeline', jobs: steps }).jobs).toMatchObject({
      wide: { resources: { instance_count: 2 }, distribution: { distribution_type: 'PyTorch' } },
      wider: { resources: { instance_count: 4 } },
      wrangle: { entry: { file: 'a.py' }, conf: { cores: 2, memory: '2g' }, identity: { identity_type: 'Managed' } },
    });
  });

  it("converts a port's values to its type", () => {
    const inputs = { lr: { type: 'number', default: '1e-5', max: 1 }, on: { type: 'boolean', default: 'true' } };
    const { jobs } = parseBatch({ type: 'pipeline', jobs: { a: { component: { ...JOB, inputs } } } });
    expect(jobs[0].jobs.a.component.inputs).toMatchObject({
      lr: { default: '1e-05', max: '1.0' },
      on: { default: 'True' },
    });
  });

  it.each(['./ask/flow.dag.yaml', './run.yml'])('runs the prompt flow %s as a parallel step', async (component) => {
    const schema = (kind) => `$schema: https://azuremlschemas.azureedge.net/promptflow/latest/${kind}.schema.json\n`;
    const files = {
      'ask/flow.dag.yaml': `${schema('Flow')}nodes: []\nadditional_includes: [../lib/tool.py]`,
      'lib/tool.py': '',
      'run.yml': `${schema('Run')}flow: ./ask`,
    };
    const jobs = { ask: { component, inputs: { text: '${data.text}' } } };
    const batch = await readFiles(JSON.stringify({ type: 'pipeline', jobs }), files);
    expect(batch.jobs[0].jobs.ask.component).toEqual({
      type: 'promptflow_parallel',
      code: expect.stringMatching(/[/\\]ask$/),
      flow_file_name: 'flow.dag.yaml',
      additional_includes: [expect.stringMatching(/[/\\]lib[/\\]tool\.py$/)],
    });
    expect(bodiesOf(batch)[0].jobs.ask).toMatchObject({
      type: 'parallel',
      inputs: { text: { value: '${data.text}' } },
    });
  });

  it('has _ for each space in its experiment, as Azure gives it', () => {
    expect(bodyOf({ type: 'pipeline', jobs: { prepare }, experiment_name: 'on fraud' }).experimentName).toBe(
      'on_fraud',
    );
  });

  it('may be one component', () => {
    const body = bodyOf({ type: 'pipeline', component: 'azureml:flow:2', inputs: { n: 1 } });
    expect(body).toMatchObject({ componentId: 'WS/components/flow/versions/2', inputs: { n: { value: '1' } } });
  });

  it('cannot contain itself', async () => {
    const text = 'type: pipeline\njobs:\n  a: {type: pipeline, component: ./batch.yml}';
    expect((await problemOf(() => readFiles(text))).code).toBe('cycle');
  });
});

describeOutside("what Microsoft's examples lack fits Azure's schema:", () => {
  const checked = (text) => {
    const body = bodyOf(text);
    expect(schemaErrors('JobBaseProperties', body)).toEqual([]);
    const batch = parseBatch(text);
    expect(parseBatch(JSON.stringify(batch))).toEqual(batch);
    return body;
  };

  it('a serverless spot job with services and a model', () => {
    const body = checked(`
command: a
environment: azureml:AzureML-minimal@latest
queue_settings: {job_tier: Spot}
resources: {instance_type: Standard_NC6}
inputs: {model: {type: mlflow_model, path: "azureml:m:2", mode: download}}
services: {board: {type: tensor_board, log_dir: logs, nodes: all}}`);
    expect(body).not.toHaveProperty('computeId');
    expect(body).toMatchObject({
      environmentId: 'azureml:AzureML-minimal@latest',
      queueSettings: { jobTier: 'Spot' },
      inputs: { model: { uri: 'WS/models/m/versions/2', mode: 'Download' } },
      services: { board: { jobServiceType: 'TensorBoard', properties: { logDir: 'logs' } } },
    });
  });

  it('a Spark job', () => {
    const body = checked(`
type: spark
code: azureml:wrangle:1
entry: {file: main.py}
args: --n \${{inputs.n}}
inputs: {n: 3}
conf: {spark.driver.cores: 1, spark.dynamicAllocation.enabled: true, spark.dynamicAllocation.minExecutors: 2}
identity: {type: managed}
resources: {instance_type: standard_e8s_v3, runtime_version: 3.40}`);
    expect(body).toMatchObject({
      entry: { sparkJobEntryType: 'SparkJobPythonEntry', file: 'main.py' },
      conf: { 'spark.driver.cores': '1', 'spark.dynamicAllocation.enabled': 'true', 'spark.executor.instances': '2' },
      resources: { runtimeVersion: '3.40' },
    });
  });

  it('an AutoML job on a table', () => {
    const { taskDetails } = checked(`
type: automl
task: forecasting
primary_metric: normalized_root_mean_squared_error
target_column_name: y
training_data: {type: mltable, path: "azureml:sales:1"}
n_cross_validations: 3
featurization: off
limits: {timeout_minutes: 90, max_trials: 4}
training: {blocked_training_algorithms: [light_gbm, xg_boost_regressor, sgd, tcn_forecaster, KNN]}
forecasting: {time_column_name: t, forecast_horizon: auto, target_lags: 2, use_stl: season_trend}`);
    expect(taskDetails).toMatchObject({
      trainingData: { jobInputType: 'mltable', uri: 'WS/data/sales/versions/1' },
      featurizationSettings: { mode: 'Off' },
      limitSettings: { timeout: 'PT1H30M', maxTrials: 4 },
      nCrossValidations: { mode: 'Custom', value: 3 },
      forecastingSettings: { forecastHorizon: { mode: 'Auto' }, targetLags: { mode: 'Custom', values: [2] } },
    });
  });

  it('an AutoML job on images', () => {
    const { taskDetails } = checked(`
type: automl
task: image_object_detection
training_data: {path: "azureml:fridge:1"}
training_parameters: {optimizer: sgd, step_lr_step_size: 2}
sweep: {sampling_algorithm: random, early_termination: {type: bandit, slack_factor: 0.2}}
search_space: [{model_name: {type: choice, values: [yolov5]}, min_size: 600}]`);
    expect(taskDetails.modelSettings).toEqual({ optimizer: 'Sgd', stepLRStepSize: 2 });
    expect(taskDetails.searchSpace).toEqual([{ modelName: "choice('yolov5')", minSize: '600' }]);
  });
});

it('a Ray job, which only preview schemas describe, keeps its settings', () => {
  const { distribution } = bodyOf({ ...JOB, distribution: { type: 'ray', dashboard_port: 8265 } });
  expect(distribution).toEqual({ distributionType: 'Ray', dashboardPort: 8265 });
});

it('serverless Spark runs as the user unless told, so the service refuses it', async () => {
  const job = { type: 'spark', code: 'azureml:c:1', entry: { file: 'a.py' }, resources: { instance_type: 'e8' } };
  expect(bodiesOf(await readFiles(JSON.stringify(job)))[0].identity).toEqual({ identityType: 'UserIdentity' });
  expect((await problemOf(() => parseBatch(job))).code).toBe('user_identity');
});

it('a job as az ml shows it runs again, without what Azure added', () => {
  const job = { command: 'a', environment: 'azureml:AzureML-Minimal', services: {} };
  const added = {
    id: 'azureml:/subscriptions/s/jobs/j',
    status: 'Completed',
    creation_context: { created_by: 'me' },
    parameters: {},
    services: { Studio: { type: 'Studio' } },
    outputs: { default: { path: 'azureml://datastores/workspaceartifactstore/ExperimentRun/dcid.j' } },
  };
  expect(bodyOf({ ...job, ...added })).toEqual(bodyOf(job));
});

it.each([
  [{ inputs: { priority: 1 }, tags: { locations: 'a' } }, '2024-10-01'],
  [{ datasets: [{ name: 'a', mount: true, mount_point: '/a' }] }, '2024-01-01-preview'],
  [{ outputs: { model: { name: 'best' } } }, '2024-01-01-preview'],
  [{ queue_settings: { priority: 'high' } }, '2024-01-01-preview'],
  [{ resources: { docker_args: ['--ipc=host'] } }, '2025-01-01-preview'],
])('a job with %j goes to version %s of the API, which knows all of it', async (more, version) => {
  const { connection, puts } = await recordedWorkspace();
  await new Jobs(connection).put('a', bodyOf({ ...JOB, ...more }), 0, Infinity);
  expect(puts(/jobs/)[0].url.searchParams.get('api-version')).toBe(version);
});
