// Orchestrations that are running during a deploy are replayed on the new code. These were recorded on Microsoft's
// engine; docs/internals/testing.md says what to do when a change breaks them.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { HISTORIES, replay } from './replay.ts';

const recorded = (name) => readFileSync(new URL(name, HISTORIES), 'utf8');

it.each(readdirSync(HISTORIES))('replays %s', (name) => replay(JSON.parse(recorded(name))));

it.each([
  ['an activity renamed', '"Name":"submit"', '"Name":"observe"', 'was observe, and is now submit'],
  ['a decision changed', '\\"name\\":\\"prepare\\"', '\\"name\\":\\"announce\\"', 'was prepare, and is now announce'],
  ['a result removed', /\n.*"TaskScheduledId":1\b.*/, '', 'Non-Deterministic'],
])('fails a history with %s', async (_, original, forged, complaint) => {
  const tampered = recorded('resubmitted.json').replace(original, forged);
  await expect(replay(JSON.parse(tampered))).rejects.toThrow(complaint);
});
