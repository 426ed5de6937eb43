import { Problem } from '../core/base/problem.ts';
import { Jobs } from './jobs/jobs.ts';
import { JobFiles } from './results/job-files.ts';
import { Mlflow } from './results/mlflow.ts';
import { RunHistory } from './results/run-history.ts';
import { Connection, type ConnectionOptions } from './transport/connection.ts';
import { noWorkspace } from './transport/error-replies.ts';

/** One Azure ML workspace. Keep one for each process, since it holds the pacers. */
export class Workspace {
  readonly connection: Connection;
  readonly jobs: Jobs;
  readonly history: RunHistory;
  readonly mlflow: Mlflow;
  readonly files: JobFiles;

  constructor(options: ConnectionOptions) {
    this.connection = new Connection(options);
    this.jobs = new Jobs(this.connection);
    this.history = new RunHistory(this.connection);
    this.mlflow = new Mlflow(this.connection);
    this.files = new JobFiles(this.connection, this.history);
  }

  /** Throws a Problem that says whether the workspace is unreachable, missing, or refuses the credential. */
  async check(): Promise<void> {
    const reply = await this.connection.call({ url: '' });
    if (reply.kind === 'accepted') return;
    const { message, remedy } = noWorkspace(this.connection.workspace, reply.message);
    throw new Problem('unavailable', { code: 'no_workspace', message, remedy });
  }
}
