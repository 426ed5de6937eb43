import { Problem } from '../core/base/problem.ts';
import { HOME, type Site, siteKey, workspaceAt } from '../core/base/site.ts';
import { SECOND } from '../core/base/time.ts';
import { Jobs } from './jobs/jobs.ts';
import { JobFiles } from './results/job-files.ts';
import { Mlflow } from './results/mlflow.ts';
import { RunHistory } from './results/run-history.ts';
import { Connection, type ConnectionOptions } from './transport/connection.ts';
import { noWorkspace } from './transport/error-replies.ts';
import { asProblem, type Failed } from './transport/reply.ts';

const KNOCK_MS = 5 * SECOND;
const KNOCKS = 3;

/** One Azure ML workspace. Keep one for each process, since it holds the pacers. */
export class Workspace {
  readonly connection: Connection;
  readonly jobs: Jobs;
  readonly history: RunHistory;
  readonly mlflow: Mlflow;
  readonly files: JobFiles;
  readonly #options: ConnectionOptions;
  /** All that are reached with this endpoint and credential, by `siteKey`. */
  readonly #family: Map<string, Workspace>;

  constructor(options: ConnectionOptions, family = new Map<string, Workspace>()) {
    this.#options = options;
    this.#family = family.set(siteKey(HOME, options.workspace), this);
    this.connection = new Connection(options);
    this.jobs = new Jobs(this.connection);
    this.history = new RunHistory(this.connection);
    this.mlflow = new Mlflow(this.connection);
    this.files = new JobFiles(this.connection, this.history);
  }

  /**
   * Another workspace, by the same endpoint and credential. So whatever a local batch names, it never reaches Azure. Those
   * of one subscription share its budget of requests.
   */
  at(site: Site | undefined): Workspace {
    if (!site) return this;
    const known = this.#family.get(siteKey(site, this.connection.workspace));
    if (known) return known;
    const workspace = workspaceAt(site, this.connection.workspace);
    const [, kin] =
      [...this.#family].find(([key]) => key.startsWith(`${workspace.subscriptionId.toLowerCase()}/`)) ?? [];
    return new Workspace({ ...this.#options, workspace, pacers: kin?.connection.pacers }, this.#family);
  }

  /** Asks once, and briefly, whether the workspace answers. Gives why not. To be throttled is to be answered. */
  async knock(): Promise<Failed | undefined> {
    const reply = await this.connection.send({
      url: '',
      timeoutMs: KNOCK_MS,
      notAfter: this.connection.clock.now() + KNOCK_MS,
    });
    if (reply.kind === 'refused') return noWorkspace(this.connection.workspace, reply.message);
    return reply.kind === 'failed' && reply.why !== 'throttled' ? reply : undefined;
  }

  /** Like `check`, for a workspace that can be done without: it knocks only a few times, and not again after one has hung. */
  async reach(): Promise<void> {
    const { clock } = this.connection;
    const until = clock.now() + KNOCK_MS;
    for (let knocks = 1; ; knocks++) {
      const trouble = await this.knock();
      if (!trouble) return;
      if (knocks === KNOCKS || clock.now() >= until) throw asProblem(trouble);
    }
  }

  /** Throws a Problem that says whether the workspace is unreachable, missing, or refuses the credential. */
  async check(): Promise<void> {
    const reply = await this.connection.call({ url: '' });
    if (reply.kind === 'accepted') return;
    const { message, remedy } = noWorkspace(this.connection.workspace, reply.message);
    throw new Problem('unavailable', { code: 'no_workspace', message, remedy });
  }
}
