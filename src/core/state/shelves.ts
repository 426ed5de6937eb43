// The head is written whole in every round, so it must not grow with the work that is done. Once every page of a run
// has finished, their tallies go into a record of their own, a shelf, and the head keeps only their sum. An order that
// concerns a shelf brings its tallies back.

import type { Head } from './head.ts';
import { countPages } from './page.ts';
import type { Tally } from './tally.ts';

const SHELF_PAGES = 32;

/** By page number. */
export type Shelf = Record<number, Tally>;

export const shelfOf = (page: number): number => page - (page % SHELF_PAGES);

export const isShelved = ({ tallies }: Head, page: number): boolean => tallies[shelfOf(page)]?.shelf !== undefined;

/** The tally that speaks for a page: its own, or its shelf's. */
export const tallyOf = (head: Head, page: number): Tally | undefined =>
  head.tallies[isShelved(head, page) ? shelfOf(page) : page];

export const pagesOnShelf = (first: number): number[] => Array.from({ length: SHELF_PAGES }, (_, at) => first + at);

/** The pages that have been made. */
export const talliedPages = ({ tallies }: Head): number[] =>
  Object.entries(tallies).flatMap(([page, { shelf }]) => (shelf ? pagesOnShelf(Number(page)) : Number(page)));

/** The pages of items that are not on a shelf, made or not. */
export function unshelvedPages(head: Head): number[] {
  const pages: number[] = [];
  for (let page = 0; page < countPages(head.total); page += head.tallies[page]?.shelf ? SHELF_PAGES : 1) {
    if (!head.tallies[page]?.shelf) pages.push(page);
  }
  return pages;
}

export function pagesWhere(head: Head, test: (tally: Tally | undefined, page: number) => unknown): number[] {
  return unshelvedPages(head).filter((page) => test(head.tallies[page], page));
}
