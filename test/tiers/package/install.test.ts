// Installs the package into an empty folder, in both ways that it is given out, and uses it as its README says.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { expect, it, vi } from 'vitest';
import { scratch } from '../../support/scratch.ts';

// Installing and removing every dependency takes as long as the machine's disk and the registry make it.
vi.setConfig({ testTimeout: 1_500_000, hookTimeout: 300_000 });

// Under `npm run`, npm's variables describe this project, and would steer the npm that is started here.
const OURS = /^(AMLHERD_|AZURE_|AzureWebJobs|npm_(package|lifecycle|config_local_prefix)|NODE_ENV$)/;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !OURS.test(name)));
const offline = { ...env, NODE_OPTIONS: `--require ${JSON.stringify(resolve('test/support/loopback-only.cjs'))}` };

const run = (cwd, [program, ...args], variables = env) =>
  execFileSync(program, args, { cwd, env: variables, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 26 });

/** A repository with the files of this working tree, committed or not, and nothing built or installed. */
function freshClone() {
  const folder = scratch();
  const files = run('.', ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']).split('\0');
  for (const file of files.filter(existsSync)) cpSync(file, join(folder, file));
  const git = ['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], ['commit', '--message=test']]) run(folder, [...git, ...args]);
  return folder;
}

const SOURCES = {
  'npm pack': (clone) => {
    run(clone, ['npm', 'pack']);
    const builtAt = () => statSync(join(clone, 'dist/app/index.js')).mtimeMs;
    const before = builtAt();
    run(clone, ['npx', '--offline', '--no-update-notifier', `--cache=${scratch()}`, 'amlherd', '--version'], offline);
    expect(builtAt(), '`npx amlherd` in a clone must not build it again').toBe(before);
    return join(clone, ...readdirSync(clone).filter((name) => name.endsWith('.tgz')));
  },
  'a git URL': (clone) => `git+${pathToFileURL(clone)}`,
};

async function dashboardIn(cwd) {
  const command = spawn(join(cwd, 'node_modules/.bin/amlherd'), ['open', '--no-browser'], { cwd, env: offline });
  const ended = once(command, 'close');
  try {
    for await (const address of createInterface(command.stdout)) return await (await fetch(address)).text();
  } finally {
    command.kill();
    await ended;
  }
}

/** The examples of docs/reference/library.md are the program. */
const EXAMPLES = [...readFileSync('docs/reference/library.md', 'utf8').matchAll(/```ts\n(.*?)```/gs)].map(
  ([, code]) => code,
);
const MISUSE = `
  import { runBatch } from 'amlherd';
  // @ts-expect-error: the types are real ones, not \`any\`.
  export const misuse = async () => (await runBatch({ concurrency: 2 })).items[0]?.state === 'done';
  // @ts-expect-error
  export const misspelt = () => runBatch({ concurency: 2 });`;

it.each(Object.entries(SOURCES))('from %s, it installs into an empty folder and works there', async (_, sourceIn) => {
  const folder = scratch();
  run(folder, ['npm', 'install', '--prefix=.', '--prefer-offline', '--no-audit', '--no-fund', sourceIn(freshClone())]);
  const amlherd = (...args) => run(folder, ['npx', '--offline', '--no-update-notifier', 'amlherd', ...args], offline);
  const node = (code) => run(folder, [process.execPath, '--input-type=module', '-e', code], offline);

  amlherd('init');
  expect(JSON.parse(amlherd('run', 'batch.yml', '--local', '--json'))).toMatchObject({
    state: 'succeeded',
    best: { params: { depth: '6' }, metric: 10 },
  });
  expect(await dashboardIn(folder)).toMatch(/<script>.{1000}/s);

  const installed = join(folder, 'node_modules', 'amlherd');
  expect(readdirSync(join(installed, 'dist'))).toEqual(['bin', 'functions', 'src']);
  expect(existsSync(join(installed, 'test'))).toBe(false);
  const schema = node("console.log(import.meta.resolve('amlherd/batch.schema.json'))").trim();
  expect(JSON.parse(readFileSync(new URL(schema), 'utf8'))).toEqual(
    JSON.parse(readFileSync('batch.schema.json', 'utf8')),
  );

  const files = [...EXAMPLES, MISUSE].map((code, at) => {
    writeFileSync(join(folder, `example-${at}.mts`), code);
    return `example-${at}.mts`;
  });
  const types = ['--types', 'node', '--typeRoots', resolve('node_modules/@types'), '--skipLibCheck'];
  run(folder, [resolve('node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', ...types, ...files]);
  expect(node("import './example-0.mjs'")).toMatch(/^succeeded /m);
});
