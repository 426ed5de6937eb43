const simplify = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, '').slice(0, 100);

/** Stems of opposite meaning that are spelt almost alike, by themselves or within a longer word. */
const OPPOSITES = [
  ['includ', 'exclud'],
  ['inclus', 'exclus'],
  ['min', 'max'],
  ['input', 'output'],
  ['import', 'export'],
  ['enable', 'disable'],
  ['attach', 'detach'],
  ['upload', 'download'],
  ['upper', 'lower'],
  ['first', 'last'],
  ['start', 'stop'],
  ['best', 'worst'],
  ['fast', 'slow'],
  ['increas', 'decreas'],
  ['asc', 'desc'],
] as const;

const NEGATION = /^(no[nt]?|un|dis)/;

/** Whether someone who wrote the one word and took the advice to write the other would get the reverse of their wish. */
export function areOpposites(one: string, other: string): boolean {
  const opposes = (a: string, b: string): boolean =>
    countSlips(a.replace(NEGATION, ''), b) < countSlips(a, b) - 1 ||
    OPPOSITES.some(([yes, no]) => a.includes(yes) && !a.includes(no) && b.includes(no) && !b.includes(yes));
  return opposes(simplify(one), simplify(other)) || opposes(simplify(other), simplify(one));
}

/** The known word that `word` is most likely a slip for, if any is near. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const typed = simplify(word);
  const [best] = known
    .map((candidate) => ({ candidate, slips: countSlips(typed, simplify(candidate)) }))
    .filter(({ slips }) => slips <= Math.min(3, Math.max(1, typed.length / 3), typed.length - 1))
    .filter(({ candidate }) => !areOpposites(word, candidate))
    .sort((a, b) => a.slips - b.slips);
  return best?.candidate;
}

/** A remedy for an unknown word: the likely one, or else all that would have worked. */
export function suggest(word: string, known: readonly string[], otherwise = 'Remove it.'): string {
  const likely = nearest(word, known);
  if (likely !== undefined) return `Did you mean "${likely}"?`;
  return known.length > 0 ? `Use one of: ${known.slice(0, 40).join(', ')}.` : otherwise;
}

/** Edit distance, where swapping two neighbours is one slip. */
function countSlips(a: string, b: string): number {
  const table: number[][] = [];
  const at = (i: number, j: number): number => table[i]?.[j] ?? Number.POSITIVE_INFINITY;
  for (let i = 0; i <= a.length; i++) {
    const row = [i];
    table.push(row);
    for (let j = 1; j <= b.length; j++) {
      const changed = at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : changed;
      row.push(Math.min(changed, swapped, at(i - 1, j) + 1, at(i, j - 1) + 1));
    }
  }
  return at(a.length, b.length);
}
