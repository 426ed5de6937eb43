// Makes one kind of mistake at every place in every word, and fails if too few are put right.
import { correct } from './correct.mjs';

const WORDS = 'batch match patch train trail trial model modal metric matrix cluster clutter queue query'.split(' ');
const LEAST_ACCURACY = 0.6;

const mistype = {
  dropped: (word, at) => word.slice(0, at) + word.slice(at + 1),
  doubled: (word, at) => word.slice(0, at + 1) + word.slice(at),
  swapped: (word, at) => word.slice(0, at) + word[at + 1] + word[at] + word.slice(at + 2),
}[process.argv[2]];

const results = WORDS.flatMap((word) => [...word.slice(1)].map((_, at) => correct(mistype(word, at), WORDS) === word));
const accuracy = results.filter(Boolean).length / results.length;
console.log(`accuracy=${accuracy.toFixed(3)}`);
if (accuracy < LEAST_ACCURACY) throw new Error(`The accuracy is below ${LEAST_ACCURACY}`);
