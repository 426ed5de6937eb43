// Where the user is, kept in the address's fragment: `#batch=ID&item=3`.
import { keepKey } from './service.ts';

interface Place {
  batch?: string | undefined;
  item?: number | undefined;
}

/** A key that `amlherd open` put in the fragment is taken out, so that the address can be shared. */
export function readPlace(): Place {
  const fields = new URLSearchParams(location.hash.slice(1));
  const item = fields.get('item') ?? '';
  const place = { batch: fields.get('batch') || undefined, item: /^\d+$/.test(item) ? Number(item) : undefined };
  const key = fields.get('key');
  if (key !== null) {
    history.replaceState(null, '', linkTo(place));
    keepKey(key);
  }
  return place;
}

export function linkTo({ batch, item }: Place): string {
  if (batch === undefined) return '#batches';
  return `#${new URLSearchParams({ batch, ...(item !== undefined && { item: String(item) }) })}`;
}
