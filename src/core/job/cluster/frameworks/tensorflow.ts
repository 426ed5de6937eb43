import TENSORFLOW from '#on-node/launcher/frameworks/tensorflow.py';
import type { Framework } from './framework.ts';

/** Every node runs the script, with Azure's `TF_CONFIG`. Main is worker 0, or the chief beside parameter servers. */
export const tensorflow: Framework = {
  distribution: ({ roles: { worker, ps } }) => ({
    type: 'tensorflow',
    worker_count: 1 + (worker?.replicas ?? 0),
    parameter_server_count: ps?.replicas ?? 0,
  }),
  hasParameterServers: true,
  python: TENSORFLOW,
};
