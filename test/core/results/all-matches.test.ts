import { RE2JS } from 're2js';
import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/core/base/random.ts';
import { allMatches, SEARCH_LIMITS } from '../../../src/core/results/all-matches.ts';

function search(text, regex, limits = {}) {
  const found = [];
  const work = allMatches(text, regex, (match) => found.push(match), { ...SEARCH_LIMITS, ...limits });
  for (let pauses = 0; ; pauses++) {
    const { done, value } = work.next();
    if (done) return { found, pauses, isFinished: value };
  }
}

function byRe2(text, regex) {
  const pattern = RE2JS.compile(regex, RE2JS.MULTILINE);
  const matcher = pattern.matcher(text);
  const found = [];
  while (matcher.find()) found.push(matcher.group(pattern.groupCount()));
  return found.filter((match) => match !== null);
}

const ATOMS = String.raw`a b ab 1 . (?s:.) \d \S \s [^a] (?i:A) 😀 \pL ^ $ \b \B \A \z (?:)`.split(' ');
const REPEATS = ['*', '+', '?', '*?', '+?', '??', '{2}', '{0,3}', '{1,2}?'];

it('finds what re2js finds, for regexes and texts drawn at random', () => {
  const random = seededRandom(1);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const draw = (depth) =>
    depth === 0
      ? pick(ATOMS)
      : pick([
          () => draw(depth - 1) + draw(depth - 1),
          () => draw(depth - 1) + draw(depth - 1),
          () => `(?:${draw(depth - 1)}|${draw(depth - 1)})`,
          () => `(?:${draw(depth - 1)})${pick(REPEATS)}`,
          () => `(${draw(depth - 1)})`,
          () => pick(ATOMS),
        ])();
  for (let round = 0; round < 4000; round++) {
    const regex = draw(4);
    const text = Array.from({ length: random() * 30 }, () => pick([...'aabb1 \nAé😀'])).join('');
    expect(search(text, regex).found, JSON.stringify({ regex, text })).toEqual(byRe2(text, regex));
  }
});

const EARLY = String.raw`(?s)loss=(\S+)(?:.*EARLY STOP)?`;
const LOG = Array.from({ length: 20_000 }, (_, step) => `step ${step} loss=${step}\n`).join('');

it('takes a few steps for each character, even where every match looks to the end of the log', () => {
  const { found, pauses, isFinished } = search(LOG, EARLY, { steps: 10 * LOG.length });
  expect([isFinished, found.length, found.at(-1)]).toEqual([true, 20_000, '19999']);
  expect(pauses).toBeGreaterThan(0);
  expect(search(`${LOG}EARLY STOP\nloss=7`, EARLY).found).toEqual(['0', '7']);
});

it('gives up past its limit on steps, and on memory', () => {
  expect(search(LOG, '.{0,200}!', { steps: 2e6 }).isFinished).toBe(false);
  expect(search(LOG, '(?s).*!.{0,800}', { bytes: 1e6 }).isFinished).toBe(false);
});
