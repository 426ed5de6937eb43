import { join, split } from 'shlex';
import RAY from '#on-node/launcher/frameworks/ray.py';
import type { Cluster, Role } from '../cluster.ts';
import type { Framework } from './framework.ts';

function startOptions({ env }: Cluster, role: Role | undefined): string | undefined {
  const options = role && (role.env.OCI__START_ARGS ?? env.OCI__START_ARGS);
  return options && join(split(options));
}

/** Azure starts the head and the workers itself, and then runs the command on the head. */
export const ray: Framework = {
  distribution(cluster) {
    const [head, worker] = [cluster.roles.main, cluster.roles.worker].map((role) => startOptions(cluster, role));
    return {
      type: 'ray',
      ...(head && { head_node_additional_args: head }),
      ...(worker && { worker_node_additional_args: worker }),
    };
  },
  takesStartOptions: true,
  launchesOnMainOnly: true,
  python: RAY,
};
