import type { FrameworkName } from '../document.ts';
import { dask } from './dask.ts';
import type { Framework } from './framework.ts';
import { horovod } from './horovod.ts';
import { pytorch } from './pytorch.ts';
import { ray } from './ray.ts';
import { tensorflow } from './tensorflow.ts';

export const FRAMEWORKS: Record<FrameworkName, Framework> = { dask, horovod, pytorch, ray, tensorflow };
