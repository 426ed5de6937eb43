import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, posix, sep } from 'node:path';
import { expect, it } from 'vitest';

/** What each layer may import besides itself. Imports point towards `core`. */
const LAYERS = {
  'src/core': [],
  'src/support': ['src/core'],
  'src/spec': ['src/core', 'src/support'],
  'src/ledger': ['src/core', 'src/support'],
  'src/azureml': ['src/core', 'src/support'],
  'src/settings': ['src/core', 'src/support', 'src/spec', 'src/azureml'],
  'src/batches': ['src/core', 'src/support', 'src/spec', 'src/ledger', 'src/azureml'],
  'src/api': ['src/core', 'src/support', 'src/spec', 'src/ledger', 'src/azureml', 'src/batches'],
  'src/dashboard': ['src/core'],
  functions: ['src/core', 'src/support', 'src/batches', 'src/api'],
  // An independent model of Azure: it may share no assumption with the client.
  'src/local/workspace': ['src/core', 'src/support'],
  'src/local/host': ['src/core', 'src/support'],
};

const code = (file) => readFileSync(file, 'utf8').replace(/^\s*(\/\/|\/?\*).*$/gm, '');

function importsOf(layer) {
  const files = readdirSync(layer, { recursive: true }).filter((file) => /\.tsx?$/.test(file));
  return files.flatMap((name) => {
    const file = join(layer, name).replaceAll(sep, '/');
    const found = code(file).matchAll(/(?:\bfrom |\bimport\(?\s*)'([^']+)'/g);
    return [...found].map(([, target]) => ({
      file,
      target: target[0] === '.' ? posix.join(dirname(file), target) : target,
    }));
  });
}

it.each(Object.entries(LAYERS))('%s imports only from the layers beneath it', (layer, beneath) => {
  const own = importsOf(layer).filter(({ target }) => /^(src|functions)\//.test(target));
  expect(own.length).toBeGreaterThan(0);
  expect(own.filter(({ target }) => ![layer, ...beneath].some((allowed) => target.startsWith(`${allowed}/`)))).toEqual(
    [],
  );
});

it('src/core has no I/O, clock, chance or Azure', () => {
  expect(importsOf('src/core').filter(({ target }) => /^(node:|@azure\/|durable-functions)/.test(target))).toEqual([]);
  for (const file of readdirSync('src/core', { recursive: true }).filter((name) => name.endsWith('.ts'))) {
    expect(code(join('src/core', file)), file).not.toMatch(/Date\.now|new Date\(\)|Math\.random|setTimeout/);
  }
});
