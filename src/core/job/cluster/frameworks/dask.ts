import DASK from '#on-node/launcher/frameworks/dask.py';
import LOCATE_BY_PYTORCH from '#on-node/launcher/frameworks/locate_by_pytorch.py';
import type { Framework } from './framework.ts';
import { pytorch } from './pytorch.ts';

/**
 * Main runs the scheduler, and then the script. Azure has no distribution for Dask, so PyTorch's supplies the ranks, as
 * it does in Microsoft's own example (`cli/jobs/dataprep/dask` in Azure/azureml-examples).
 */
export const dask: Framework = {
  distribution: pytorch.distribution,
  takesStartOptions: true,
  python: LOCATE_BY_PYTORCH + DASK,
};
