import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readProject } from '../../src/settings/project.ts';
import { problemOf } from '../spec/support.ts';
import { describeOutside, outside } from '../support/outside-files.ts';
import { scratch } from '../support/scratch.ts';

function load(files, { flags = {}, variables = {}, from = '.' } = {}) {
  const folder = scratch(files);
  return readProject(flags, { HOME: join(folder, 'home'), ...variables }, join(folder, from));
}

const loadOutside = (path) => load({}, { flags: { settings: outside(`corpus/settings/${path}`) } });
const config = (workspace_name) => JSON.stringify({ subscription_id: 's', resource_group: 'g', workspace_name });
const ZEROS = '00000000-0000-0000-0000-000000000000';

describeOutside("the predecessors' own files", () => {
  it("InnerEye's settings load, with the private file over them", async () => {
    const { values, unused, namesByBranch } = await loadOutside('innereye/settings.yml');
    expect(values).toEqual({
      subscription_id: '11111111-1111-1111-1111-111111111111',
      client_id: '22222222-2222-2222-2222-222222222222',
      tenant_id: ZEROS,
      resource_group: 'InnerEye-DeepLearning',
      workspace: 'InnerEye-DeepLearning',
      compute: 'training-nd24',
      datastore: 'innereyedatasets',
      shm_size: '440g',
    });
    expect(unused.map(({ key }) => key)).toEqual([
      'variables.model_configs_namespace',
      'variables.extra_code_directory',
    ]);
    expect(namesByBranch).toBe(true);
  });

  const common = {
    subscription_id: ZEROS,
    resource_group: 'example-rg',
    workspace: 'example-workspace',
    experiment: 'example-experiment',
    compute: 'cpu-cluster',
  };

  it("kedro's load from conf/base, with paths from the project's root", async () => {
    const folder = scratch({
      'conf/base/azureml.yml': readFileSync(outside('corpus/settings/kedro-azureml/azureml.yml')),
    });
    const { values, unused } = await readProject({}, { HOME: folder }, folder);
    expect(values).toEqual({
      ...common,
      environment: 'example-env@latest',
      code: folder,
      working_directory: '/home/kedro',
    });
    expect(unused.map(({ key }) => key)).toEqual([
      'azure.temporary_storage.account_name',
      'azure.temporary_storage.container',
    ]);
  });

  it("kedro's 1.0 form loads with its image", async () => {
    expect((await loadOutside('kedro-azureml/azureml-1.0-docker.yml')).values).toEqual({
      ...common,
      image: 'registry.example.com/kedro-project:latest',
      working_directory: '/home/kedro_docker',
    });
  });

  it('a misplaced compute block is reported, with where it belongs', async () => {
    const { values, unused } = await loadOutside('kedro-azureml/azureml-misplaced-compute.yml');
    expect(values.compute).toBeUndefined();
    expect(unused.at(-1)).toMatchObject({ key: 'compute.__default__.cluster_name', why: 'It belongs under "azure".' });
  });
});

describe('a setting', () => {
  it('comes from a flag, a variable, a private file, the project, or az, in that order', async () => {
    const files = {
      'amlherd.private.yml': 'workspace: private',
      'config.json': config('project'),
      'home/.azure/config': '[core]\nworkspace = no\n[defaults]\r\nworkspace = az\r\n',
    };
    const options = { flags: { workspace: 'flag' }, variables: { AMLHERD_WORKSPACE: 'variable' } };
    const found = [];
    for (const holder of [options.flags, options.variables, files, files, files]) {
      const { text, source } = (await load(files, options)).used.find(({ name }) => name === 'workspace');
      found.push(`${text} ${source.replace(/.*[/\\]/, '').replace(/:.*/, '')}`);
      delete holder[Object.keys(holder)[0]];
    }
    expect(found).toEqual([
      'flag --workspace',
      'variable AMLHERD_WORKSPACE',
      'private amlherd.private.yml',
      'project config.json',
      'az config',
    ]);
  });

  it('is found in the nearest folder above, in either form of config.json', async () => {
    const Scope = '/subscriptions/s2/resourceGroups/g2/providers/Microsoft.MachineLearningServices/workspaces/near';
    const files = { 'config.json': config('far'), 'a/.azureml/config.json': JSON.stringify({ Id: null, Scope }) };
    const { values, unused } = await load(files, { from: 'a/b' });
    expect([values, unused]).toEqual([{ subscription_id: 's2', resource_group: 'g2', workspace: 'near' }, []]);
  });

  it("takes az's subscription and cloud", async () => {
    const subscriptions = [
      { id: 'public', isDefault: true, environmentName: 'AzureCloud' },
      { id: 'government', isDefault: true, environmentName: 'AzureUSGovernment' },
    ];
    const { variables } = await load({
      'home/.azure/config': '[cloud]\nname = AzureUSGovernment\n',
      'home/.azure/azureProfile.json': `\uFEFF${JSON.stringify({ subscriptions })}`,
    });
    expect(variables).toMatchObject({
      AMLHERD_SUBSCRIPTION_ID: 'government',
      AMLHERD_ARM_ENDPOINT: 'https://management.usgovcloudapi.net',
    });
  });

  it("is blanked by an empty one in InnerEye's private file, and never by another tool's", async () => {
    const { values } = await load({
      'InnerEyePrivateSettings.yml': "variables: {cluster: ''}",
      'settings.yml': "variables: {cluster: gpu, subscription_id: '', use_dataset_mount: t, experiment_name: a/b--c}",
      'config.json': config('w'),
    });
    expect(values).toEqual({
      subscription_id: 's',
      resource_group: 'g',
      workspace: 'w',
      mount_datasets: true,
      experiment: 'a_b_c',
    });
  });

  it('is not shown if it is a secret', async () => {
    const { variables, used } = await load({
      'InnerEyeTestVariables.txt': 'other=1\r\napplication_key = abc=def\r\n',
      'amlherd.settings.yml': 'pip_index_url: https://hidden@example.com/simple',
    });
    expect(variables.AMLHERD_CLIENT_SECRET).toBe('abc=def');
    expect(used.map(({ text }) => text)).toEqual(['***', 'https://***@example.com/simple']);
  });

  it("is not looked for in other programs' files of the same name", async () => {
    const files = { 'config.json': '{ // mine\n', 'settings.yml': 'variables: [a, b]', 'azureml.yml': '- x' };
    expect(await load(files)).toMatchObject({ used: [], unused: [], namesByBranch: false });
  });

  it.each([
    ['settings.yml', 'variables:\n  num_nodes: 0', 2, /whole number, 1 or more/],
    ['settings.yml', 'variables:\n  cluster: a\n  max_run_duration: 3x', 3, /duration/],
    ['settings.yml', 'variables:\n  cluster: [a, b]', 2, /single value/],
    ['azureml.yml', 'azure:\n  workspace_name: "{workspace_name}"', 2, /placeholders/],
    ['InnerEyePrivateSettings.yml', 'cluster: a', 1, /under "variables:"/],
    ['amlherd.settings.yml', 'worksapce: a', 1, /Did you mean "workspace"/],
    ['amlherd.settings.yml', 'cloud: https://example.com', 1, /AzureChinaCloud/],
  ])('in %s is refused at its line: %j', async (name, text, line, remedy) => {
    const problem = await problemOf(() => load({ [name]: text }));
    expect(problem.place).toContain(`${name}:${line}:`);
    expect(problem.remedy).toMatch(remedy);
  });
});
