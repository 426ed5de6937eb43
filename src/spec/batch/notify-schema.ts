import { z } from 'zod';
import { isTree, type Tree } from '../../core/base/json.ts';
import { textsIn } from '../../core/base/objects.ts';
import { DEFAULT_OCCASIONS, type Notify, OCCASIONS } from '../../core/batch/notify.ts';
import * as f from '../document/fields.ts';
import { type Mistake, wrong } from '../document/places.ts';
import { asText } from '../document/scalars.ts';

const CHANNEL = "a channel's name: letters, digits, - and _";

const wish = z.preprocess(
  (value) => (isTree(value) || Array.isArray(value) ? value : { to: value }),
  f.fields({
    to: z.preprocess(asText, z.string(CHANNEL).regex(/^[\w-]{1,60}$/, CHANNEL)),
    when: f.listOf(f.oneOf(...OCCASIONS)).default(DEFAULT_OCCASIONS),
  }),
);

/** Only `[]` says that nobody is to be told. A key with no value is refused. */
export const notifySchema: z.ZodType<Notify[]> = z.preprocess(
  (value) => (Array.isArray(value) ? value : [value]),
  z.array(wish),
);

/** Someone will paste an address where a channel's name belongs. This runs ahead of the schema, which would quote it. */
export function* addressMistakes({ notify }: Tree): Generator<Mistake> {
  if (![...textsIn(notify)].some(({ text }) => text.includes('://'))) return;
  const remedy = 'Put the address in the variable AMLHERD_NOTIFY_<CHANNEL>, and write notify: CHANNEL.';
  yield wrong(['notify'], "A webhook's address is a secret, and cannot be in a batch.", remedy);
}
