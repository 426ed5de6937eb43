import type { Program } from '../../job.ts';
import type { Cluster } from '../cluster.ts';

export interface Framework {
  /** Which of Azure ML's distributions starts the launcher on the nodes. */
  distribution(cluster: Cluster): Program['distribution'];
  /**
   * The framework's part of the launcher, from `on-node/launcher/frameworks`. It may use whatever the other parts
   * define, and defines three functions:
   * - `locate()` gives this process's rank, the processes on each node, and main's host and port if there is one.
   * - `publish()` runs on main once all have joined, and gives variables for every node.
   * - `run(script)` starts this node's processes with `start`.
   */
  python: string;
  hasParameterServers?: true;
  takesStartOptions?: true;
  /** Azure runs the command on main alone. */
  launchesOnMainOnly?: true;
}
