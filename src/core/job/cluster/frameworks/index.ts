import { dask } from './dask.ts';
import { horovod } from './horovod.ts';
import { pytorch } from './pytorch.ts';
import { ray } from './ray.ts';
import { tensorflow } from './tensorflow.ts';

export const FRAMEWORKS = { dask, horovod, pytorch, ray, tensorflow };

export type FrameworkName = keyof typeof FRAMEWORKS;
