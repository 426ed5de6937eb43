// Makes the module that `#unicode` names. It is CommonJS, since Node 20 cannot always `require` an ES module.
import { build } from 'esbuild';

await build({
  entryPoints: ['src/cli/show/unicode.ts'],
  outfile: 'dist/src/cli/show/unicode.cjs',
  bundle: true,
  platform: 'node',
});
