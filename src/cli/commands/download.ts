import { join } from 'node:path';
import type { Command } from 'commander';
import { artifactsUri } from '../../azureml/results/artifacts.ts';
import { download, outputsOf } from '../../azureml/results/download.ts';
import type { StepRun } from '../../azureml/results/step-runs.ts';
import type { Session } from '../../client/session.ts';
import { Problem } from '../../core/base/problem.ts';
import { suggest } from '../../spec/document/suggest.ts';
import { clean } from '../../support/printable.ts';
import { batchArgument, wholeNumber } from '../options.ts';
import { closeLive, openLive, print, printJson } from '../output.ts';
import { bytesToWords, plural, table } from '../show/text.ts';

interface Options {
  attempt?: number;
  output?: string;
  to?: string;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  command
    .addArgument(batchArgument())
    .argument('[item]', "an item's number", wholeNumber(0), 0)
    .option('--attempt <number>', 'which attempt, from 1 (default: the latest)', wholeNumber(1))
    .option('--output <name>', 'only this output; `artifacts` is the logs and the outputs folder')
    .option('--to <folder>', "each output gets a folder in this one (default: the job's name)")
    .action(async (batch: string, item: number, { attempt, output, to, json }: Options) => {
      const backend = await session.backend();
      const { id, workspace } = await backend.herd.get(batch);
      const { attempts } = await backend.herd.item(id, item);
      const job = (attempt ? attempts[attempt - 1] : attempts.findLast(({ job }) => job))?.job;
      if (!job) {
        const message = `Item ${item} has no job${attempt ? ` for attempt ${attempt}` : ''}, and so no outputs.`;
        const remedy = `\`amlherd status ${id} ${item}\` shows its attempts.`;
        throw new Problem('not_found', { code: 'no_job', message, remedy });
      }
      const { connection, history } = await backend.view(workspace);
      const { outputs, isPipeline } = await outputsOf(connection, job);
      const wanted = choose(outputs, output).map(([name, uri]) => ({ path: [name], uri }));
      if (isPipeline && (output ?? 'artifacts') === 'artifacts')
        wanted.push(...artifactsOf(await history.allSteps(job)));
      const draw = await openLive();
      const fetched = [];
      let received = 0;
      for (const { path, uri } of wanted) {
        const folder = join(to ?? toFolderName(job), ...path.map(toFolderName));
        const onReceived = (bytes: number): void => {
          received += bytes;
          draw?.([`Downloaded ${bytesToWords(received)}  ${clean(folder)}`]);
        };
        fetched.push({ name: path.join('/'), folder, ...(await download(connection, uri, folder, onReceived)) });
      }
      closeLive();
      const rows = fetched.map(({ folder, files, bytes }) => [
        clean(folder),
        plural(files, 'file'),
        bytesToWords(bytes),
      ]);
      await (json ? printJson({ item, job, outputs: fetched }) : print(table(rows)));
    });
}

/** Steps can share a display name, and then their runs' ids keep their folders apart. */
function artifactsOf(steps: StepRun[]): { path: string[]; uri: string }[] {
  return steps.map(({ name, job }) => {
    const isShared = steps.filter((other) => toFolderName(other.name) === toFolderName(name)).length > 1;
    return { path: ['artifacts', 'steps', ...name.split('/'), ...(isShared ? [job] : [])], uri: artifactsUri(job) };
  });
}

/** A name that is safe for a folder. An adopted job's names are someone else's text. */
const toFolderName = (name: string): string => name.replace(/[^\w-]/g, '_');

function choose(outputs: Record<string, string>, wanted: string | undefined): [string, string][] {
  const chosen = Object.entries(outputs).filter(([name]) => wanted === undefined || name === wanted);
  if (chosen.length > 0) return chosen;
  const message = `The job has no output named ${JSON.stringify(wanted)}.`;
  throw new Problem('not_found', { code: 'no_output', message, remedy: suggest(wanted ?? '', Object.keys(outputs)) });
}
