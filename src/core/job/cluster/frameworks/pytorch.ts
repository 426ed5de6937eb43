import LOCATE_BY_PYTORCH from '#on-node/launcher/frameworks/locate_by_pytorch.py';
import PYTORCH from '#on-node/launcher/frameworks/pytorch.py';
import type { Framework } from './framework.ts';

/** Azure starts one launcher on each node. As in ADS, that runs the script once for each GPU that it finds there. */
export const pytorch: Framework = {
  distribution: () => ({ type: 'pytorch', process_count_per_instance: 1 }),
  python: LOCATE_BY_PYTORCH + PYTORCH,
};
