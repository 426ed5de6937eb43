import HOROVOD from '#on-node/launcher/frameworks/horovod.py';
import type { Framework } from './framework.ts';

/** Azure's `mpirun` starts `SLOTS` launchers on each node, and Horovod finds its peers through MPI. */
export const horovod: Framework = {
  distribution: ({ env }) => ({ type: 'mpi', process_count_per_instance: env.SLOTS || 1 }),
  python: HOROVOD,
};
