import { redact } from './redact.ts';

/**
 * What a caller can do about a problem. The kind decides the exit status and the HTTP status.
 * - `invalid`: fix the input.
 * - `not_found`: name something that exists.
 * - `conflict`: the request is sound, but not in the present state.
 * - `unavailable`: a service could not be reached, or refused us.
 */
export type ProblemKind = 'invalid' | 'not_found' | 'conflict' | 'unavailable';

export interface ProblemDetails {
  /** The problem's name, in snake_case. It never changes, since programs may match on it. */
  code: string;
  /** What happened, as one sentence. */
  message: string;
  /** What to do next. */
  remedy: string;
  /** Where: `batch.yml:7:3`, or a field such as `job.compute`. */
  place?: string | undefined;
}

/** An error meant for the user. Anything else that is thrown is a fault of ours or of the machine. */
export class Problem extends Error {
  override readonly name = 'Problem';
  readonly kind: ProblemKind;
  readonly code: string;
  readonly remedy: string;
  readonly place: string | undefined;

  constructor(kind: ProblemKind, { code, message, remedy, place }: ProblemDetails) {
    super(message);
    this.kind = kind;
    this.code = code;
    this.remedy = remedy;
    this.place = place;
  }
}

/** On one line, with its place and remedy if it has them. */
export function errorInWords(error: unknown): string {
  const message = (error instanceof Error ? error.message : String(error)).slice(0, 500).replace(/\.?$/, '.');
  return redact(
    error instanceof Problem ? `${error.place ? `${error.place}: ` : ''}${message} ${error.remedy}` : message,
  );
}
