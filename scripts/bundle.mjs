// Builds the two programs that must start quickly, which a few large files do sooner than a thousand small ones:
// dist/app, which is deployed and runs with no node_modules, and dist/bin, the command line.
import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

function bundle(entry, outdir, external) {
  rmSync(outdir, { recursive: true, force: true });
  return build({
    entryPoints: [entry],
    outdir,
    external,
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

const [app] = await Promise.all([
  // This is no package: the Functions worker answers `require` for that name.
  bundle('dist/functions/index.js', 'dist/app', ['@azure/functions-core']),
  // The embedded host reaches into these two as they are installed.
  bundle('dist/src/cli/main.js', 'dist/bin', ['@azure/functions', 'durable-functions']),
]);
chmodSync('dist/bin/main.js', 0o755);

const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'));
writeFileSync('dist/app/package.json', JSON.stringify({ name, version, type: 'module', main: 'index.js' }));
copyFileSync('host.json', 'dist/app/host.json');
writeFileSync('dist/app.meta.json', JSON.stringify(app.metafile));
