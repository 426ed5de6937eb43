// The code under review: it picks the word that shares the most pairs of neighbouring letters with what was typed.
const pairsOf = (word) => new Set([...`^${word}`].map((letter, at) => letter + `${word}$`[at]));

function likeness(a, b) {
  const [ours, theirs] = [pairsOf(a), pairsOf(b)];
  return [...ours].filter((pair) => theirs.has(pair)).length / (ours.size + theirs.size);
}

export const correct = (typed, words) =>
  words.reduce((best, word) => (likeness(typed, word) > likeness(typed, best) ? word : best));
