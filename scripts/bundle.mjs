// Builds the two programs that must start quickly, which a few large files do sooner than a thousand small ones:
// dist/app, which is deployed and runs with no node_modules, and dist/bin, the command line.
import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { build } from 'esbuild';

/**
 * esbuild makes a file for each set of lazy imports that share code, and Node takes a millisecond to load each. When every
 * lazy import of ours also asks for these modules, they and all that they need come out as one file.
 */
function keepTogether(modules) {
  const imports = modules.map((path) => `import ${JSON.stringify(resolve(path))};`).join('');
  const setup = (bundler) => {
    bundler.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) => {
      const isOursAndLazy = kind === 'dynamic-import' && !relative('.', resolveDir).includes('node_modules');
      return isOursAndLazy ? { namespace: 'lazy', path: relative('.', resolve(resolveDir, path)) } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `${imports} export * from ${JSON.stringify(resolve(path))};`,
      resolveDir: '.',
    }));
  };
  return { name: 'keep-together', setup };
}

/** `z` holds its messages in every language, which no bundler can see to be unused. */
const englishOnly = {
  name: 'english-only',
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

function bundle(entryPoints, outdir, { plugins = [], ...options }) {
  rmSync(outdir, { recursive: true, force: true });
  return build({
    entryPoints,
    outdir,
    ...options,
    plugins: [englishOnly, ...plugins],
    bundle: true,
    platform: 'node',
    format: 'esm',
    // What is loaded on first use, such as the SDKs, stays out of the start.
    splitting: true,
    // Names are kept, and lines are kept short, so that a stack trace can be read.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    metafile: true,
    logLevel: 'warning',
  });
}

const THREADS = {
  'reader-thread': 'dist/src/spec/reader-thread.js',
  'regex-thread': 'dist/src/support/regex-thread.js',
};

const [app] = await Promise.all([
  // This is no package: the Functions worker answers `require` for that name.
  bundle({ index: 'dist/functions/index.js', ...THREADS }, 'dist/app', {
    external: ['@azure/functions-core'],
  }),
  bundle(['dist/src/cli/main.js'], 'dist/bin', {
    // The embedded host reaches into these two as they are installed.
    external: ['@azure/functions', 'durable-functions'],
    plugins: [
      keepTogether(
        ['cli/program', 'cli/commands/look/status', 'hosting/embedded/embedded'].map((name) => `dist/src/${name}.js`),
      ),
    ],
  }),
]);
chmodSync('dist/bin/main.js', 0o755);

const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'));
const imports = Object.fromEntries(Object.keys(THREADS).map((name) => [`#${name}`, `./${name}.js`]));
writeFileSync('dist/app/package.json', JSON.stringify({ name, version, type: 'module', main: 'index.js', imports }));
copyFileSync('host.json', 'dist/app/host.json');
writeFileSync('dist/app.meta.json', JSON.stringify(app.metafile));
