// The manual is held to the product: its reference is generated, its examples are run, and its links are followed.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { split } from 'shlex';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { openApi } from '../src/api/app.ts';
import { uploadLocalFiles } from '../src/azureml/assets/upload.ts';
import { COMMANDS } from '../src/cli/commands.ts';
import { buildProgram } from '../src/cli/program.ts';
import { BATCH_KEYS } from '../src/spec/batch/batch-schema.ts';
import { readBatch } from '../src/spec/read-batch.ts';
import { scratch } from './support/scratch.ts';
import { JOB, world } from './support/world.ts';

const PAGES = ['README.md', ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []))];
const read = (page) => readFileSync(page, 'utf8');
const blocksIn = (languages) =>
  PAGES.flatMap((page) =>
    [...read(page).matchAll(/^```(\w+)\n(.*?)^```/gms)].flatMap(([, language, text]) =>
      languages.includes(language) ? { page, text } : [],
    ),
  );
const commandNamed = async (name) => (await buildProgram({}, [name])).commands.find((each) => each.name() === name);
const andBelow = (command) => [command, ...command.commands.flatMap(andBelow)];

it('docs/reference.md is up to date (`npm run generate` writes it)', async () => {
  const commands = await Promise.all(
    Object.values(COMMANDS)
      .flat()
      .map(({ name }) => commandNamed(name)),
  );
  const helps = commands
    .flatMap(andBelow)
    .map((command) => command.configureHelp({ helpWidth: 110 }).helpInformation());
  const { paths } = await (await openApi.answer(new Request('http://localhost/api/openapi.json'), {})).json();
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { summary }]) => `| \`${method.toUpperCase()} ${path}\` | ${summary} |`),
  );
  const lines = [
    '# Reference',
    'This page is generated from the code. [`batch.schema.json`](../batch.schema.json) describes the batch file, and a\nrunning service gives its full OpenAPI document at `/api/openapi.json`.',
    '## Commands',
    ...helps.map((help) => `\`\`\`text\n${help}\`\`\``),
    '## Routes',
    ['| Route | Does |', '| --- | --- |', ...routes].join('\n'),
  ];
  await expect(`${lines.join('\n\n')}\n`).toMatchFileSnapshot('../docs/reference.md');
});

it('docs/batch-file.md names every key', () => {
  expect(BATCH_KEYS.filter((key) => !new RegExp(`\`${key}[\`.:]`).test(read('docs/batch-file.md')))).toEqual([]);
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
      isBatch && !keys.includes('adopt') ? REST : keys.includes('command') && { environment: JOB.environment };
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
    const script = () => ({ phases: [], log: 'val_loss=0.5\n', metrics: { val_loss: 0.5, auc: 0.5 } });
    const { services, herd, finish } = world({ script });
    const { id } = await herd.start({ batch: await uploadLocalFiles(batch, (await services.connect()).connection) });
    expect(await finish(id)).toMatchObject({ state: 'succeeded' });
  });
});
