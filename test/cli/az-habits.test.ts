import { execFile } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { withAdvice } from '../../src/cli/az-habits.ts';
import { batchFile, eventually, MAIN, project } from '../support/command-line.ts';

describe('the flags of az ml job create', () => {
  it('-f, --name and --stream run a job under that name, and print the log of each attempt once', async () => {
    const command = 'echo "try $AMLHERD_ATTEMPT"; printf unended; [ $AMLHERD_ATTEMPT = 2 ]';
    const { amlherd, json } = project({ 'batch.yml': batchFile(command) });
    const { status, stdout, stderr } = await amlherd('run', '-f', 'batch.yml', '-n', 'Build_7', '-s', '--local');
    expect(status, stderr).toBe(0);
    expect(stdout).toMatch(/^try 1\nunended\ntry 2\nunended\nsucceeded/);
    expect(await json('status', 'Build_7')).toMatchObject({ name: 'Build_7', state: 'succeeded' });
  });

  it('plan takes --name as run does', async () => {
    const { json } = project({ 'batch.yml': batchFile('true', 1, { matrix: undefined }) });
    const { items } = await json('plan', '-f', 'batch.yml', '--name', 'Build_7');
    expect(items[0].job.displayName).toBe('Build_7');
  });

  it('--web opens the job in Studio, and --stream leaves --json alone', async () => {
    const { amlherd, serve, variables, path, lines } = project({
      'batch.yml': batchFile('echo hello'),
      browser: '#!/bin/sh\necho "$1" >> "$HERE/opened"',
    });
    chmodSync(path('browser'), 0o755);
    variables.BROWSER = path('browser');
    await serve();
    const { stdout, stderr } = await amlherd('run', '--file', 'batch.yml', '--web', '--stream', '--json');
    const { id } = JSON.parse(stdout);
    expect(stderr).toContain('\nhello\n');
    await eventually(() => lines('opened')).toEqual([expect.stringContaining(`https://ml.azure.com/runs/${id}-`)]);
  });

  it('--web with --detach starts the job once', async () => {
    const { amlherd, json } = project({ 'batch.yml': batchFile('sleep 2') });
    const { stderr } = await amlherd('run', 'batch.yml', '--web', '--detach', '--local');
    expect(stderr).toContain('No job has a page in Studio');
    expect(await json('watch')).toMatchObject({ state: 'succeeded', attempts: 1 });
  });

  it.each([
    ['run -f job.yml --query name', '--json | jq'],
    ['status -o tsv', 'Use --json'],
    ['run job.yml -f other.yml', 'two files are named'],
    ['plan', "missing required argument 'file'"],
    ['run job.yml --no-local', /'--no-local'\nSee/],
  ])('%s is refused with %s', async (words, advice) => {
    const { status, stderr } = await project().amlherd(...words.split(' '));
    expect(status).toBe(2);
    expect(stderr).toMatch(advice);
  });

  it.each(['-otsv', '--output=tsv', '--only-show-errors', '--skip-validation', '--save-as', '--debug'])(
    '%s gets a line of advice',
    (flag) => expect(withAdvice(`error: unknown option '${flag}'`).split('\n')).toHaveLength(2),
  );

  it('keep a guess that is no opposite', () => {
    const error = (typed, guess) => `error: unknown option '${typed}'\n(Did you mean ${guess}?)`;
    expect(withAdvice(error('--detatch', '--detach'))).toBe(error('--detatch', '--detach'));
    expect(withAdvice(error('--attach', '--detach'))).toBe("error: unknown option '--attach'");
    expect(withAdvice(error('--browser', 'one of --no-browser, --b'))).toBe("error: unknown option '--browser'");
  });
});

it('the commands of docs/guides/from-az-ml.md do what it says', async () => {
  const page = readFileSync('docs/guides/from-az-ml.md', 'utf8');
  const blocks = (language) =>
    [...page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map((it) => it[1]);
  const [job, batch] = blocks('yaml');
  const { serve, variables, path, lines } = project({
    'job.yml': job,
    'batch.yml': batch,
    'src/train.sh': 'mkdir -p outputs; echo "$1" > outputs/lr; echo "trained with $1"; node log.mjs "$1"',
    'src/log.mjs': `
      const { MLFLOW_TRACKING_URI: uri, MLFLOW_TRACKING_TOKEN: token, MLFLOW_RUN_ID: run_id } = process.env;
      const value = Math.abs(process.argv[2] - 0.01);
      const body = JSON.stringify({ run_id, key: 'val_loss', value, timestamp: 1 });
      const headers = { authorization: 'Bearer ' + token };
      await fetch(uri + '/api/2.0/mlflow/runs/log-metric', { method: 'POST', body, headers });`,
  });
  await serve();
  const { AMLHERD_RESOURCE_GROUP: GROUP, AMLHERD_WORKSPACE: WORKSPACE, ...rest } = variables;
  const shell = (script, env) =>
    promisify(execFile)('sh', ['-ec', `amlherd() { "$NODE" "$MAIN" "$@"; }\n${script}`], {
      cwd: path('.'),
      env: { ...process.env, NODE: process.execPath, MAIN, ...env },
    });
  const downloaded = (folder) => {
    const file = readdirSync(path(folder), { recursive: true }).find((name) => name.endsWith('outputs/lr'));
    return lines(`${folder}/${file}`);
  };
  const [step, script] = blocks('sh').filter((text) => text.includes('amlherd'));

  expect((await shell(step, { ...rest, GROUP, WORKSPACE, RUN_ID: '7' })).stdout).toContain('trained with 0.1\n');
  expect(downloaded('trained')).toEqual(['0.1']);

  await shell(script, variables);
  expect(lines('results.csv')).toHaveLength(4);
  expect(downloaded('best')).toEqual(['0.01']);
});
