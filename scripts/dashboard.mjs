// Bundles src/dashboard into one page, and that into the module that `#dashboard` names.
import { createHash } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

async function bundle(entry) {
  const target = ['chrome123', 'firefox120', 'safari17.5'];
  const options = { entryPoints: [`src/dashboard/${entry}`], bundle: true, minify: true, target, write: false };
  return (await build(options)).outputFiles[0].text.trim();
}

const [script, style] = await Promise.all([bundle('main.tsx'), bundle('styles/index.css')]);
const html = (await readFile('src/dashboard/index.html', 'utf8'))
  .replace('<style></style>', () => `<style>${style}</style>`)
  .replace('<script></script>', () => `<script>${script}</script>`);

const hashOf = (text) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
const policy = [
  "default-src 'none'",
  `script-src ${hashOf(script)}`,
  `style-src ${hashOf(style)}`,
  "connect-src 'self'",
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const exported = Object.entries({ html, policy }).map(
  ([name, text]) => `export const ${name} = ${JSON.stringify(text)};\n`,
);
await mkdir('dist/src/api', { recursive: true });
await writeFile('dist/src/api/dashboard-page.js', exported.join(''));
