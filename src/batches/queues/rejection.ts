// Telling a sender who cannot be answered directly that its request started nothing.
import type { Problem } from '../../core/base/problem.ts';
import { reportOf } from '../../core/base/problem-report.ts';
import { redact } from '../../core/base/redact.ts';
import { cloudEvent, type Services } from '../../engine/services.ts';

/** A queue message holds 48 KB before base64, and the problem may take half of that. */
const MAX_ECHO_BYTES = 16_000;

const STRING = String.raw`"(?:\\.|[^"\\])*"?`;
const VALUE = String.raw`${STRING}|[^\s,{}[\]][^\n,}\]]*`;
const SECRET_NAME = 'token|secret|passw(?:or)?d|credential|connection_?string|(?<=[a-z_-])key';
const SECRET_FIELD = new RegExp(String.raw`((?:${SECRET_NAME})[\w-]{0,40}\\?["']?\s*:\s*)(?:${VALUE})`, 'gi');
const VARIABLES = new RegExp(String.raw`(environment_variables"?\s*:\s*\{)((?:${STRING}|[^"}])*)`, 'g');
const VARIABLE = new RegExp(String.raw`((?:${STRING}|[\w.-]+)\s*:\s*)(?:${VALUE})`, 'g');
const ONE_VARIABLE = new RegExp(String.raw`(environment_variables\.[\w.-]{1,200}"?\s*:\s*)(?:${VALUE})`, 'g');
const WEBHOOK = /https?:(?<=notify.{0,300})\\?\/[^\s"',}\]]+/gs;

/** The start of a message, without what may be a secret. It works on text, since the message may not parse. */
export function echoOf(text: string): { message: string; truncated: boolean } {
  const mask = (part: string): string =>
    redact(part)
      .replace(WEBHOOK, '***')
      .replace(VARIABLES, (_, opening: string, entries: string) => opening + entries.replace(VARIABLE, '$1"***"'))
      .replace(ONE_VARIABLE, '$1"***"')
      .replace(SECRET_FIELD, '$1"***"');
  for (let length = MAX_ECHO_BYTES / 2; ; length /= 2) {
    const message = mask(text.slice(0, length));
    if (Buffer.byteLength(JSON.stringify(message)) <= MAX_ECHO_BYTES)
      return { message, truncated: text.length > length };
  }
}

export interface Message {
  id: string;
  text: string;
}

/**
 * Reports a rejected message. The event's id follows from the message's, so a message that is rejected twice is
 * reported under one id.
 */
export function reject({ clock, publish, log }: Services, { id, text }: Message, problem: Problem): Promise<void> {
  const data = { problem: reportOf(problem), messageId: id, ...echoOf(text) };
  log?.({ event: 'request.rejected', request: id, message: problem.code });
  const time = new Date(clock.now()).toISOString();
  return publish(cloudEvent({ id: `rejected/${id}`, type: 'amlherd.request.rejected', subject: id, time, data }));
}
