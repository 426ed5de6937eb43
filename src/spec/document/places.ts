// Remembers where each part of a document was written, so that a message can name the file, line and column.

import { Problem, type ProblemDetails } from '../../core/base/problem.ts';

export type Path = readonly PropertyKey[];

/** Where a map or a list was written. */
export interface Origin {
  /** The file that the map or list was written in. Relative paths start from this file's folder. */
  file?: string | undefined;
  /** Where relative paths start instead, for values that were read from a table or listed from a folder. */
  folder?: string;
  place: string | undefined;
  /** The place of each key or index. */
  entries: Map<string, string>;
  /** The keys that were written again, and where. */
  repeats?: { key: string; place: string }[];
}

/** The places in a long list are wanted only for a message, so they are worked out then. */
export class LazyOrigin implements Origin {
  readonly file: string | undefined;
  readonly place: string | undefined;
  #entries: Map<string, string> | (() => [key: string, place: string][]);

  constructor(file: string | undefined, place: string | undefined, entries: () => [key: string, place: string][]) {
    this.file = file;
    this.place = place;
    this.#entries = entries;
  }

  get entries(): Map<string, string> {
    if (typeof this.#entries === 'function') this.#entries = new Map(this.#entries());
    return this.#entries;
  }
}

/** Tells the user of a doubt that does not stop the batch. */
export type Warn = (message: string) => void;

/**
 * The origins are kept beside the values, so that a tree put together from several files still knows where each part
 * came from.
 */
export const origins = new WeakMap<object, Origin>();

/** Has a map that was made from another count as written where that was. */
export function withOriginOf<T extends object>(source: object, made: T): T {
  const origin = origins.get(source);
  if (origin) origins.set(made, origin);
  return made;
}

/**
 * The place in the user's files that `path` leads to. Steps that were never written, such as defaults, are passed over.
 */
export function placeOf(root: unknown, path: Path): string | undefined {
  let node = root;
  let place = origins.get(Object(root))?.place;
  for (const key of path) {
    if (typeof node !== 'object' || node === null || !Object.hasOwn(node, key)) continue;
    place = origins.get(node)?.entries.get(String(key)) ?? place;
    node = Reflect.get(node, key);
    const within = origins.get(Object(node));
    if (within?.file !== undefined && !place?.startsWith(within.file) && !place?.startsWith('--set')) {
      place = within.place;
    }
  }
  return place;
}

/** What is wrong with a settled batch, and where in it. */
export interface Mistake extends Omit<ProblemDetails, 'place'> {
  path: Path;
}

export const wrong = (path: Path, message: string, remedy: string, code = 'invalid_value'): Mistake => ({
  path,
  code,
  message,
  remedy,
});

export const invalid = (details: ProblemDetails): Problem => new Problem('invalid', details);

export const problemAt = (root: unknown, { path, ...details }: Mistake): Problem =>
  invalid({ ...details, place: placeOf(root, path) });

/** A user's text, short and inert enough to stand in a message. */
export const quote = (text: string, most = 80): string =>
  JSON.stringify(text.length > most ? `${text.slice(0, most)}...` : text);

export const tooLarge = (place: string | undefined): Problem =>
  invalid({
    code: 'too_large',
    place,
    message: 'This is too large, or nested too deeply, to be a batch or a job.',
    remedy: 'Write long lists of numbers as ranges, and keep data out of the file.',
  });
