// An owner is whatever name a caller gives. It decides what `@latest` and "the same batch" mean, and permits nothing.
import { Problem } from '../base/problem.ts';

/** The owner of what is sent under no name. */
export const ANONYMOUS = 'anonymous';

/** Its value is percent-encoded, since a header cannot carry every name. */
export const OWNER_HEADER = 'x-amlherd-owner';

/** Fits a job's tag and a table's cell. */
export const LABEL = { pattern: /^(?=\S)[^\p{Cc}\p{Cs}]{1,100}$/u, words: 'a line of 100 characters at most' };

/** A blank is no name. */
export function readOwner(text: string | null | undefined, place: string): string | undefined {
  const owner = text?.trim() || undefined;
  if (owner === undefined || LABEL.pattern.test(owner)) return owner;
  const remedy = `Give ${LABEL.words}.`;
  throw new Problem('invalid', { code: 'bad_owner', place, message: "This cannot be an owner's name.", remedy });
}
