import type { Command } from 'commander';
import type { Session } from '../client/session.ts';

export interface Entry {
  name: string;
  summary: string;
  /** Only the command that is asked for is loaded. `define` gives it its arguments, options and action. */
  load(): Promise<{ define(command: Command, session: Session): void }>;
}

const entry = (name: string, summary: string, load: Entry['load']): Entry => ({ name, summary, load });

/** These commands start without reading settings files, which takes time and can fail. */
export const WITHOUT_SETTINGS = ['list', 'status', 'init', 'workspace'];

/** The commands that choose a workspace. The others act on a batch, which keeps the workspace that it started in. */
export const CHOOSING_WORKSPACE = ['run', 'plan', 'adopt', 'doctor', 'serve', 'publish'];

/** Every command, under its heading in the help. */
export const COMMANDS: Record<string, Entry[]> = {
  Start: [
    entry('init', 'write a starter batch file and an ignore file', () => import('./commands/start/init.ts')),
    entry('doctor', 'check settings, credential, roles and storage', () => import('./commands/start/doctor.ts')),
    entry('run', 'start a batch, or resume it, and follow it to its end', () => import('./commands/start/run.ts')),
    entry('plan', 'show what would be submitted, contacting nothing', () => import('./commands/start/plan.ts')),
    entry('adopt', 'make a batch of jobs that already exist', () => import('./commands/start/adopt.ts')),
  ],
  Look: [
    entry('list', 'list the batches, newest first', () => import('./commands/look/list.ts')),
    entry(
      'status',
      "show a batch's state and failures, or an item's history",
      () => import('./commands/look/status.ts'),
    ),
    entry('watch', 'follow a batch to its end', () => import('./commands/look/watch.ts')),
    entry('results', "list a batch's items, best first", () => import('./commands/look/results.ts')),
    entry('logs', "print an item's log", () => import('./commands/look/logs.ts')),
    entry('download', 'fetch the outputs of an item, or of all', () => import('./commands/look/download.ts')),
    entry('repro', 'run one item again on this machine, storing nothing', () => import('./commands/look/repro.ts')),
    entry('usage', 'add up node-hours and cost', () => import('./commands/look/usage.ts')),
    entry('open', 'open the dashboard in a browser', () => import('./commands/look/open.ts')),
  ],
  Control: [
    entry('cancel', 'cancel the live jobs and start no more', () => import('./commands/control/cancel.ts')),
    entry('pause', 'start no more jobs, and let the live ones finish', () => import('./commands/control/pause.ts')),
    entry('resume', 'go on with a paused or interrupted batch', () => import('./commands/control/resume.ts')),
    entry('retry', 'run again what did not succeed, corrected if need be', () => import('./commands/control/retry.ts')),
    entry(
      'update',
      'change concurrency, tolerance or attempts in flight',
      () => import('./commands/control/update.ts'),
    ),
    entry('delete', "delete a finished batch's record, or its jobs", () => import('./commands/control/delete.ts')),
  ],
  Serve: [
    entry('serve', 'run the whole service on this machine', () => import('./commands/serve/serve.ts')),
    entry('publish', 'store a batch, code and all, as a template', () => import('./commands/serve/publish.ts')),
    entry('schedule', 'start batches at set times', () => import('./commands/serve/schedule.ts')),
    entry('trigger', 'start batches when blobs land', () => import('./commands/serve/trigger.ts')),
    entry(
      'workspace',
      'serve a local stand-in for an Azure ML workspace',
      () => import('./commands/serve/workspace.ts'),
    ),
  ],
};
