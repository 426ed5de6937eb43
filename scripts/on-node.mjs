// Turns each program in src/on-node into the module that `#on-node/FILE` names, which holds its text. As a module, it
// goes wherever a bundler takes the app, and `core` can have it without reading a file.
//
// The comment that opens a file is left out, so it may change freely. Every other byte of a launcher or a fetcher is
// part of a job's body: see test/on-node/released.test.ts before changing one.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

const OPENING_COMMENT = /^((#|\/\/).*\n)+/;

for (const name of readdirSync('src/on-node', { recursive: true }).filter((each) => /\.(py|cjs|sh|awk)$/.test(each))) {
  // Git may have changed the line ends on Windows.
  const text = readFileSync(`src/on-node/${name}`, 'utf8').replaceAll('\r\n', '\n').replace(OPENING_COMMENT, '');
  const file = `dist/src/on-node/${name}.js`;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `export default ${JSON.stringify(text)};\n`);
}
