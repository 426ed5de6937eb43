// `#unicode`: the libraries that know how many cells any text takes. They are slow to load and seldom needed, so
// scripts/unicode.mjs makes CommonJS of this file, which `text.ts` can load in the middle of a line.
export { default as sliceAnsi } from 'slice-ansi';
export { default as stringWidth } from 'string-width';
