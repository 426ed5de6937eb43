// Where the user is and what they have asked for, kept in the address's fragment: `#batch=ID&sort=metric&item=3`. So it
// can be shared, and it survives Back and a reload.
import { keepKey } from './service.ts';
import { shared } from './shared.ts';

const OF_LIST = ['name', 'owner', 'state', 'pages'] as const;
const OF_BATCH = ['batch', 'stage', 'by', 'where', 'failure', 'sort', 'descending', 'offset', 'item'] as const;

export type Place = { [Field in (typeof OF_LIST)[number] | (typeof OF_BATCH)[number]]?: string | undefined };

export const place = shared<Place>({});

/** A key that `amlherd open` put in the fragment is taken out, so that the address can be shared. */
export function readPlace(): void {
  const fields = new URLSearchParams(location.hash.slice(1));
  place.set(Object.fromEntries([...OF_BATCH, ...OF_LIST].map((name) => [name, fields.get(name) || undefined])));
  const key = fields.get('key');
  if (key === null) return;
  history.replaceState(null, '', linkWith({}));
  keepKey(key, 'address');
}

export function linkTo(target: Place): string {
  const fields = new URLSearchParams();
  for (const [name, value] of Object.entries(target)) if (value) fields.set(name, value);
  return `#${fields.size > 0 ? fields : 'batches'}`;
}

/** The present place with some changes. */
export const linkWith = (changes: Place): string => linkTo({ ...place.get(), ...changes });

export const linkToItem = (item: number): string => linkWith({ item: String(item) });

/** The items that fit `filter` and no earlier one. */
export const linkToOnly = (filter: Place): string =>
  linkWith({ where: undefined, failure: undefined, state: undefined, offset: undefined, ...filter });

/** A stage has columns and items of its own, so nothing that was asked of another is kept. */
export const linkToStage = (stage: string, filter: Place = {}): string =>
  linkTo({ batch: place.get().batch, stage, ...filter });

export const go = (changes: Place): void => location.assign(linkWith(changes));

export const wholeNumber = (text = ''): number | undefined => (/^\d+$/.test(text) ? Number(text) : undefined);
