// Builds what is deployed: dist/app, a folder that runs with no node_modules.
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const outdir = 'dist/app';
rmSync(outdir, { recursive: true, force: true });

const { metafile } = await build({
  entryPoints: ['dist/functions/index.js'],
  outdir,
  bundle: true,
  platform: 'node',
  format: 'esm',
  // What the app loads on first use, such as the SDKs, stays out of its start.
  splitting: true,
  // Names are kept, and lines are kept short, so that a stack trace in the log can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  // This is no package: the Functions worker answers `require` for that name.
  external: ['@azure/functions-core'],
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  metafile: true,
  logLevel: 'warning',
});

const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'));
writeFileSync(`${outdir}/package.json`, JSON.stringify({ name, version, type: 'module', main: 'index.js' }));
copyFileSync('host.json', `${outdir}/host.json`);
writeFileSync('dist/app.meta.json', JSON.stringify(metafile));
