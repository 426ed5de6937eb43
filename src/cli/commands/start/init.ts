import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Command } from 'commander';
import { Problem } from '../../../core/base/problem.ts';
import { decodeText } from '../../../support/decode-text.ts';
import { clean } from '../../../support/printable.ts';
import { note, print, printJson, widthOf } from '../../output.ts';
import { commandLines } from '../../show/batch.ts';

const SCHEMA = 'batch.schema.json';

const STARTER = `
job:                       # an Azure ML job, or the path of its file
  command: echo "lr=\${{inputs.lr}} depth=\${{inputs.depth}} loss=$((60 / PARAM_DEPTH))"
  # code: .                # uploaded once, less what .amlignore lists
  environment: azureml://registries/azureml/environments/sklearn-1.5/labels/latest
  # compute: azureml:cpu-cluster

matrix:                    # one item for each combination
  lr: [0.1, 0.01]
  depth: {from: 2, to: 6, step: 2}

metric:                    # what ranks the items
  name: loss
  goal: minimize
  regex: 'loss=(\\S+)'      # read from the log; without this, from MLflow

concurrency: 4             # jobs at once
retry: {attempts: 3}       # tries for each item
`;

const IGNORED = `# Not uploaded with a job's code. Where this file exists, .gitignore is not read.
.git/
.amlherd/
.azure/
.venv/
__pycache__/
node_modules/
.env
amlherd.private.yml
InnerEyePrivateSettings.yml
InnerEyeTestVariables.txt
conf/local/
`;

export function define(command: Command): void {
  command
    .argument('[folder]', 'where to write them', '.')
    .action(async (folder: string, { json }: { json?: boolean }) => {
      const [batch, ignore] = [join(folder, 'batch.yml'), join(folder, '.amlignore')];
      if (existsSync(batch)) {
        const remedy = 'Remove it first, or name another folder.';
        throw new Problem('conflict', {
          code: 'file_exists',
          place: batch,
          message: 'This file exists already.',
          remedy,
        });
      }
      const files = [[batch, `# yaml-language-server: $schema=${schemaFrom(resolve(folder))}${STARTER}`]];
      // What git ignores has so far been left out of uploads, and must stay so.
      const inherited = await readFile(join(folder, '.gitignore')).then(
        async (bytes) => `\n# From .gitignore\n${await decodeText(bytes)}`,
        () => '',
      );
      if (!existsSync(ignore)) files.push([ignore, IGNORED + inherited]);
      await mkdir(folder, { recursive: true });
      for (const [path = '', text = ''] of files) await writeFile(path, text, { flag: 'wx' });

      const written = files.map(([path = '']) => path);
      await (json ? printJson({ written }) : print(written.map((path) => `Wrote ${clean(path)}`)));
      const next: [string, string][] = [
        [`run ${clean(batch)} --local`, 'try it on this machine'],
        ['doctor', 'check your way to Azure ML'],
      ];
      note(commandLines(next, widthOf(process.stderr)));
    });
}

/** A path that holds for the whole team where amlherd is installed in the project, and else an address on this machine. */
function schemaFrom(folder: string): string {
  let home = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(home, 'package.json'))) home = dirname(home);
  const near = relative(folder, join(home, SCHEMA)).replaceAll(sep, '/');
  return /^(\.\.\/)*node_modules\//.test(near) ? near : pathToFileURL(join(home, SCHEMA)).href;
}
