// Copies a job's outputs to this machine, for `download` and `repro --to`.

import { join } from 'node:path';
import { artifactsUri } from '../azureml/results/artifacts.ts';
import { type Downloaded, download, outputsOf } from '../azureml/results/download.ts';
import type { StepRun } from '../azureml/results/step-runs.ts';
import type { Workspace } from '../azureml/workspace.ts';
import { Problem } from '../core/base/problem.ts';
import type { AttemptView } from '../core/views/types.ts';
import { suggest } from '../spec/document/suggest.ts';
import { clean } from '../support/printable.ts';
import { openLive } from './output.ts';
import { bytesToWords } from './show/text.ts';

export interface FetchedOutput extends Downloaded {
  name: string;
  folder: string;
}

/** An attempt's job, and in a pack its own part of that. */
export type Source = { job: string } & Pick<AttemptView, 'packed' | 'site'>;

/** Each output gets a folder of its own under `to`. */
type Fetch = (source: Source, to: string) => Promise<FetchedOutput[]>;

/** It shows how far it has got, until the caller closes the live region. */
export async function fetcher(home: Workspace, only: string | undefined): Promise<Fetch> {
  const draw = await openLive();
  let received = 0;
  return async ({ job, packed, site }, to) => {
    const { connection, history } = home.at(site);
    const { outputs, isPipeline } = packed
      ? { outputs: packed.files, isPipeline: false }
      : await outputsOf(connection, job);
    const wanted = choose(outputs, only).map(([name, uri]) => ({ path: [name], uri }));
    if (isPipeline && (only ?? 'artifacts') === 'artifacts') wanted.push(...artifactsOf(await history.allSteps(job)));
    const fetched = [];
    for (const { path, uri } of wanted) {
      const folder = join(to, ...path.map(toFolderName));
      const onReceived = (bytes: number): void => {
        received += bytes;
        draw?.([`Downloaded ${bytesToWords(received)}  ${clean(folder)}`]);
      };
      fetched.push({ name: path.join('/'), folder, ...(await download(connection, uri, folder, onReceived)) });
    }
    return fetched;
  };
}

/** Steps can share a display name, and then their runs' ids keep their folders apart. */
function artifactsOf(steps: StepRun[]): { path: string[]; uri: string }[] {
  return steps.map(({ name, job }) => {
    const isShared = steps.filter((other) => toFolderName(other.name) === toFolderName(name)).length > 1;
    return { path: ['artifacts', 'steps', ...name.split('/'), ...(isShared ? [job] : [])], uri: artifactsUri(job) };
  });
}

/** A name that is safe for a folder. An adopted job's names are someone else's text. */
export const toFolderName = (name: string): string => name.replace(/[^\w-]/g, '_');

function choose(outputs: Record<string, string>, wanted: string | undefined): [string, string][] {
  const chosen = Object.entries(outputs).filter(([name]) => wanted === undefined || name === wanted);
  if (chosen.length > 0) return chosen;
  const message = `The job has no output named ${JSON.stringify(wanted)}.`;
  throw new Problem('not_found', { code: 'no_output', message, remedy: suggest(wanted ?? '', Object.keys(outputs)) });
}
