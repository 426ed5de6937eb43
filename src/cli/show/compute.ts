import type { Compute } from '../../azureml/preflight.ts';
import { clean } from './text.ts';

/** `gpu: STANDARD_NC6, spot, 0 to 8 nodes`, as far as Azure said. */
export function computeLine({ name, vmSize, isSpot, minNodes = 0, maxNodes }: Compute): string {
  const facts = [vmSize, isSpot && 'spot', maxNodes !== undefined && `${minNodes} to ${maxNodes} nodes`].filter(
    Boolean,
  );
  return clean(facts.length > 0 ? `${name}: ${facts.join(', ')}` : name);
}
