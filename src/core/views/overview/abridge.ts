const SHORT_ENOUGH = 24;
const WORD_CHARACTER = /[\p{L}\p{N}\p{Cs}]/u;

/**
 * Gives a way to write any of `texts` in about `room` characters. Long paths and prompts are mostly alike, so the words
 * with which all begin and end are left out. Texts that differ still do.
 */
export function abridger(texts: string[], room: number): (text: string) => string {
  const distinct = [...new Set(texts)].filter(Boolean);
  if (distinct.every((text) => text.length <= Math.min(room, SHORT_ENOUGH) || Number.isFinite(Number(text))))
    return String;
  const start = lengthShared(distinct, (text, at) => text[at]);
  const rests = distinct.map((text) => text.slice(start));
  const end = lengthShared(rests, (text, at) => text[text.length - 1 - at]);
  const uses = new Map<string, number>();
  const short = rests.map((rest) => {
    const kept = `${start ? '…' : ''}${rest.slice(0, rest.length - end)}${end ? '…' : ''}`;
    const cut = kept.length > room ? `${kept.slice(0, room >> 1)}…${kept.slice(-(room >> 1))}` : kept;
    const use = (uses.get(cut) ?? 0) + 1;
    uses.set(cut, use);
    return use > 1 ? `${cut} (${use})` : cut;
  });
  const shortOf = new Map(distinct.map((text, at) => [text, short[at]]));
  return (text) => shortOf.get(text) ?? text;
}

/** How many characters all the texts share at one end, in whole words unless a word is very long. */
function lengthShared(
  [first = '', ...others]: string[],
  charAt: (text: string, at: number) => string | undefined,
): number {
  if (others.length === 0) return 0;
  let length = 0;
  while (length < first.length && others.every((text) => charAt(text, length) === charAt(first, length))) length++;
  const least = Math.max(0, length - SHORT_ENOUGH / 2);
  while (length > least && WORD_CHARACTER.test(charAt(first, length - 1) ?? '')) length--;
  return length > 3 ? length : 0;
}
