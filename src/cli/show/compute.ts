import type { Compute } from '../../azureml/checks/lookups.ts';
import { clean } from '../../support/printable.ts';

/** `gpu: STANDARD_NC6, spot, 0 to 8 nodes`, as far as Azure said. */
export function computeLine({ name, vmSize, isSpot, minNodes = 0, maxNodes, pastQuota }: Compute): string {
  const facts = [vmSize, isSpot && 'spot', maxNodes !== undefined && `${minNodes} to ${maxNodes} nodes`].filter(
    Boolean,
  );
  const doubt =
    pastQuota === undefined
      ? ''
      : ` (it last failed to grow for a quota of ${pastQuota} cores: unless that was raised, jobs will stay queued)`;
  return clean((facts.length > 0 ? `${name}: ${facts.join(', ')}` : name) + doubt);
}
