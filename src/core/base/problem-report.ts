// A Problem as it travels, in a reply or an event: https://www.rfc-editor.org/rfc/rfc9457
import { Problem, type ProblemKind } from './problem.ts';
import { redact } from './redact.ts';

export interface ProblemReport {
  title: string;
  status: number;
  code: string;
  detail: string;
  remedy: string;
  place?: string | undefined;
}

const STATUSES: Record<ProblemKind, Pick<ProblemReport, 'status' | 'title'>> = {
  invalid: { status: 400, title: 'Bad Request' },
  not_found: { status: 404, title: 'Not Found' },
  conflict: { status: 409, title: 'Conflict' },
  unavailable: { status: 503, title: 'Service Unavailable' },
};
/** Bad input for which HTTP has a status of its own, by code. */
const OWN_STATUSES = new Map([
  ['length_required', { status: 411, title: 'Length Required' }],
  ['too_large', { status: 413, title: 'Content Too Large' }],
]);
const MAX_TEXT_LENGTH = 1000;

/**
 * At a terminal, problems with these codes are the user's to fix. In a service they are the operator's, and the request
 * may be sound.
 */
const OPERATORS_CODES = [
  'no_workspace_named',
  'no_token',
  'bad_endpoint',
  'bad_storage',
  'damaged_record',
  'newer_format',
];

/** Whether the same request would only fail again. */
export const isSendersFault = (error: unknown): error is Problem =>
  error instanceof Problem && error.kind !== 'unavailable' && !OPERATORS_CODES.includes(error.code);

export function reportOf(problem: Problem): ProblemReport {
  const { kind, code, message, remedy, place } = problem;
  const status = OWN_STATUSES.get(code) ?? STATUSES[isSendersFault(problem) ? kind : 'unavailable'];
  const fit = (text: string): string => redact(text.slice(0, MAX_TEXT_LENGTH));
  return { ...status, code, detail: fit(message), remedy: fit(remedy), place: place && fit(place) };
}

export function problemOf({ status, code, detail, remedy, place }: ProblemReport): Problem {
  const kinds = Object.keys(STATUSES) as ProblemKind[];
  const kind = OWN_STATUSES.has(code) ? 'invalid' : kinds.find((each) => STATUSES[each].status === status);
  return new Problem(kind ?? 'unavailable', { code, message: detail, remedy, place });
}

/** The remedy for a body over the limit, whether the host or the app refuses it. */
export const TOO_LARGE_REMEDY =
  'Keep a long table in a datastore, as rows: azureml://datastores/NAME/paths/FILE, and write numbers as ranges.';
