// The manual is held to the product: its reference is generated, its examples are run, and its links are followed.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { split } from 'shlex';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { openApi } from '../src/api/app.ts';
import { uploadLocalFiles } from '../src/azureml/assets/upload.ts';
import { COMMANDS } from '../src/cli/commands.ts';
import { buildProgram } from '../src/cli/program.ts';
import { JOB_VARIABLES, VARIABLES } from '../src/settings/variables.ts';
import { BATCH_KEYS } from '../src/spec/batch/batch-schema.ts';
import { readBatch } from '../src/spec/read-batch.ts';
import { scratch } from './support/scratch.ts';
import { JOB, world } from './support/world.ts';

const MANUAL = readdirSync('docs', { recursive: true }).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []));
const PAGES = ['README.md', ...MANUAL];
const read = (page) => readFileSync(page, 'utf8');
const filesBelow = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());
const blocksIn = (languages) =>
  PAGES.flatMap((page) =>
    [...read(page).matchAll(/^```(\w+)\n(.*?)^```/gms)].flatMap(([, language, text]) =>
      languages.includes(language) ? { page, text } : [],
    ),
  );
const commandNamed = async (name) => (await buildProgram({}, [name])).commands.find((each) => each.name() === name);
const andBelow = (command) => [command, ...command.commands.flatMap(andBelow)];

it('docs/reference/commands.md is up to date (`npm run generate` writes it)', async () => {
  const commands = await Promise.all(
    Object.values(COMMANDS)
      .flat()
      .map(({ name }) => commandNamed(name)),
  );
  const helps = commands
    .flatMap(andBelow)
    .map((command) => command.configureHelp({ helpWidth: 110 }).helpInformation());
  const lines = [
    '# Commands and their options',
    'This page is generated: it is what `amlherd COMMAND --help` prints. [The command line](command-line.md) explains the commands.',
    ...helps.map((help) => `\`\`\`text\n${help}\`\`\``),
  ];
  await expect(`${lines.join('\n\n')}\n`).toMatchFileSnapshot('../docs/reference/commands.md');
});

it('docs/reference/variables.md is up to date (`npm run generate` writes it)', async () => {
  const code = (name) => `\`${name}\``;
  const row = (...cells) => `| ${cells.join(' | ')} |`;
  const topics = Object.entries(VARIABLES).flatMap(([topic, variables]) => [
    row(`**${topic}**`, '', ''),
    ...variables.map(({ names, setting, meaning }) =>
      row(names.map(code).join(', '), setting ? code(setting) : '', meaning),
    ),
  ]);
  const forJobs = JOB_VARIABLES.map(({ names, meaning }) => row(names.map(code).join(', '), meaning));
  const parts = [
    '# Variables',
    'This page is generated from `src/settings/variables.ts`.',
    '## What amlherd reads',
    'A variable wins over the [settings files](settings.md). Where one setting has several variables, the first with a value wins.',
    [row('Variable', 'Setting', 'Meaning'), row('---', '---', '---'), ...topics].join('\n'),
    '## What a job gets',
    'Azure ML adds variables of its own, and so does [the local workspace](local-workspace.md#how-a-job-runs).',
    [row('Variable', 'Holds'), row('---', '---'), ...forJobs].join('\n'),
  ];
  await expect(`${parts.join('\n\n')}\n`).toMatchFileSnapshot('../docs/reference/variables.md');
});

it('docs/reference/http-api.md lists the routes that the app has, and no other', async () => {
  const { paths } = await (
    await openApi.answer(new Request('http://localhost/api/openapi.json'), { services: () => ({}) })
  ).json();
  const served = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace('/api', '')}`),
  );
  const listed = read('docs/reference/http-api.md').match(/(?<=`)[A-Z]+ \/[^`]*(?=`)/g);
  expect(listed.sort()).toEqual(served.sort());
});

it('the index lists every page', () => {
  const index = 'docs/README.md';
  expect(MANUAL.filter((page) => page !== index && !read(index).includes(`](${relative('docs', page)})`))).toEqual([]);
});

it("every path of the project's that a page names exists", () => {
  const named = PAGES.flatMap(
    (page) => read(page).match(/(?<=`)(?:src|test|functions|scripts|bench|infra)\/[\w./-]*(?=`)/g) ?? [],
  );
  expect(named.length).toBeGreaterThan(10);
  expect(named.filter((path) => !existsSync(path))).toEqual([]);
});

it('every page that the source, the examples and the tests name exists', () => {
  const files = ['src', 'functions', 'examples', 'infra', 'bench', 'test', '.ci'].flatMap(filesBelow);
  const named = ['azure.yaml', ...files].flatMap((file) => read(file).match(/\bdocs\/(?!source\/)[\w/-]+\.md/g) ?? []);
  expect(named.length).toBeGreaterThan(10);
  expect(named.filter((page) => !existsSync(page))).toEqual([]);
});

it('docs/reference/batch-file.md names every key', () => {
  expect(BATCH_KEYS.filter((key) => !new RegExp(`\`${key}[\`.:]`).test(read('docs/reference/batch-file.md')))).toEqual(
    [],
  );
});

it('every link leads to a file and a heading that exist', () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

it('every command that is shown exists, with the options that it is shown with', async () => {
  const typed = blocksIn(['sh', 'console']).flatMap(({ text }) => [
    ...text.replaceAll('\\\n', ' ').matchAll(/^(?:\$ )?(?:npx )?amlherd (\w[^#|>&\n]*)/gm),
  ]);
  expect(typed.length).toBeGreaterThan(10);
  for (const [line, rest] of typed) {
    const [name, ...words] = split(rest);
    const command = await commandNamed(name);
    expect(command, line).toBeDefined();
    const known = andBelow(command).flatMap(({ options }) => options.map(({ long }) => long));
    expect(
      words.filter((word) => word.startsWith('--') && !known.includes(word.split('=')[0])),
      line,
    ).toEqual([]);
  }
});

describe('a batch file that is shown', () => {
  const examples = blocksIn(['yaml']).flatMap(({ page, text }) => {
    const keys = Object.keys(parse(text));
    const isBatch = keys.every((key) => BATCH_KEYS.includes(key));
    return isBatch || keys.includes('kind') || keys.includes('command') ? { page, text, keys, isBatch } : [];
  });

  /** What an excerpt leaves out. */
  const REST = {
    job: { ...JOB, outputs: { state: {} } },
    matrix: { optimizer: ['sgd', 'adam'], lr: [0.1, 1], depth: [2, 12] },
    metric: { name: 'val_loss', goal: 'minimize' },
  };

  it.each(examples)('in $page, with $keys, is read and runs', async ({ text, keys, isBatch }) => {
    const rest =
      isBatch && !keys.includes('adopt') && !keys.includes('stages')
        ? REST
        : keys.includes('command') && { environment: JOB.environment };
    const missing = Object.entries(rest || {}).filter(
      ([key]) => !keys.includes(key) && !(key === 'job' && keys.includes('jobs')),
    );
    const named = [...text.matchAll(/[\w./-]+\.ya?ml/g)].map(([file]) => [file, stringify(JOB)]);
    const folder = scratch({
      ...Object.fromEntries(named),
      'src/primes.py': 'print(2)',
      'runs.csv': 'Runs\n\nseed;rate\n1;0,5\n',
      'batch.yml': text + (missing.length > 0 ? stringify(Object.fromEntries(missing)) : ''),
    });
    const batch = await readBatch(join(folder, 'batch.yml'));

    // These need a workspace that already holds something, and so are only read.
    if (/adopt:|azureml:\/\/datastores|datasets:/.test(text)) return expect(batch.name).toBeTruthy();
    const script = () => ({ phases: [['Running', 1]], log: 'val_loss=0.5\n', metrics: { val_loss: 0.5, auc: 0.5 } });
    const { services, herd, finish } = world({ script, others: { 'research-eu/lab-eu': { script } } });
    const { id } = await herd.start({ batch: await uploadLocalFiles(batch, (await services.connect()).connection) });
    expect(await finish(id)).toMatchObject({ state: 'succeeded' });
  });
});
