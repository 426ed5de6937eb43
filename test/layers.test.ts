import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, it } from 'vitest';

/** The folders of `core`, each of which may import those before it. */
const CORE = 'base space job batch schedules state results attempts packs admission views loop'
  .split(' ')
  .map((name) => `src/core/${name}`);

const BENEATH_BATCHES = 'core support spec ledger azureml engine';

/** What each folder may import besides itself. Imports point towards `core`. */
const LAYERS = {
  ...Object.fromEntries(CORE.map((folder, at) => [folder, CORE.slice(0, at)])),
  ...inSource({
    support: 'core',
    // These programs are not imported. Any layer may have the text of one, as `#on-node/FILE`.
    'on-node': 'on-node',
    dashboard: 'core',
    spec: 'core support',
    ledger: 'core support',
    azureml: 'core support',
    settings: 'core support spec azureml',
    engine: 'core support spec ledger azureml',
    batches: BENEATH_BATCHES,
    api: `${BENEATH_BATCHES} batches`,
    // An independent model of Azure: it may share no assumption with the client.
    emulator: 'core/base support',
    'hosting/functions-host': 'core/base support',
    hosting: `${BENEATH_BATCHES} batches api emulator ../functions`,
    client: `${BENEATH_BATCHES} batches api settings hosting emulator`,
    library: 'core support settings api client',
    cli: `${BENEATH_BATCHES} batches api settings hosting emulator client`,
  }),
  functions: ['core', 'support', 'engine', 'batches', 'api', 'hosting/deployed.ts'].map((name) => `src/${name}`),
};

function inSource(layers) {
  const path = (name) => posix.join('src', name);
  return Object.fromEntries(
    Object.entries(layers).map(([name, beneath]) => [path(name), beneath.split(' ').map(path)]),
  );
}

const code = (file) => readFileSync(file, 'utf8').replace(/^\s*(\/\/|\/?\*).*$/gm, '');
const isWithin = (file, folder) => `${file}/`.startsWith(`${folder}/`);

const FILES = ['src', 'functions']
  .flatMap((root) => readdirSync(root, { recursive: true }).map((name) => `${root}/${name}`.replaceAll('\\', '/')))
  .filter((file) => /\.tsx?$/.test(file));

/** Lazy imports and those of types count too. */
const IMPORTS = new Map(
  FILES.map((file) => [
    file,
    [...code(file).matchAll(/(?:\bfrom |\bimport\(?\s*)'([^']+)'/g)].map(([, target]) =>
      target[0] === '.' ? posix.join(posix.dirname(file), target) : target,
    ),
  ]),
);

it('every file imports only from its own layer and those beneath it', () => {
  const offences = FILES.flatMap((file) => {
    const layer = Object.keys(LAYERS).find((folder) => isWithin(file, folder));
    if (!layer) return `${file} is in no layer`;
    const isAllowed = (target) =>
      !IMPORTS.has(target) || [layer, ...LAYERS[layer]].some((folder) => isWithin(target, folder));
    return IMPORTS.get(file).flatMap((target) => (isAllowed(target) ? [] : `${file} imports ${target}`));
  });
  expect(FILES.length).toBeGreaterThan(100);
  expect(offences).toEqual([]);
});

it('no files import each other in a circle', () => {
  const [cleared, circles] = [new Set(), []];
  const visit = (file, path) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(' > '));
    else if (!cleared.has(file)) {
      for (const target of IMPORTS.get(file) ?? []) visit(target, [...path, file]);
      cleared.add(file);
    }
  };
  for (const file of FILES) visit(file, []);
  expect(circles).toEqual([]);
});

it('src/core has no I/O, clock, chance or Azure', () => {
  for (const file of FILES.filter((each) => isWithin(each, 'src/core'))) {
    expect(
      IMPORTS.get(file).filter((target) => /^(node:|@azure\/|durable-functions)/.test(target)),
      file,
    ).toEqual([]);
    expect(code(file), file).not.toMatch(/Date\.now|new Date\(\)|Math\.random|setTimeout/);
  }
});
