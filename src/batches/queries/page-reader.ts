import { errorInWords } from '../../core/base/problem.ts';
import type { Head } from '../../core/state/head.ts';
import { PAGE_SIZE, type Page, pageLength } from '../../core/state/page.ts';
import { readPage } from '../../engine/pages/pages.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { isUnreadable } from '../../ledger/unreadable.ts';

/** Reads a batch's pages. For a `partial` query it passes over those that cannot be read, and says which items they hold. */
export class PageReader {
  readonly #gaps: { from: number; to: number; why: string }[] = [];
  readonly #ledger: Ledger;
  readonly #head: Head;
  readonly #isPartial: boolean;

  constructor(ledger: Ledger, head: Head, isPartial = false) {
    this.#ledger = ledger;
    this.#head = head;
    this.#isPartial = isPartial;
  }

  async read(page: number): Promise<Page | undefined> {
    try {
      return await readPage(this.#ledger, this.#head, page);
    } catch (error) {
      if (!this.#isPartial || !isUnreadable(error)) throw error;
      const [from, why, last] = [page * PAGE_SIZE, errorInWords(error), this.#gaps.at(-1)];
      const to = from + pageLength(page, this.#head.total) - 1;
      // One damaged spec takes with it every page that has yet to be made.
      if (last?.why === why && last.to + 1 === from) last.to = to;
      else this.#gaps.push({ from, to, why });
      return undefined;
    }
  }

  /** Those of the pages that whoever reads them next may count on. */
  async *readable(pages: number[]): AsyncGenerator<number> {
    for (const page of pages) if (!this.#isPartial || (await this.read(page))) yield page;
  }

  /** To spread into a slice. */
  get leftOut(): { warnings?: string[] } {
    const of = this.#head.stage ? ` of ${this.#head.stage.name}` : '';
    const warnings = this.#gaps.map(({ from, to, why }) => `Items ${from} to ${to}${of} are left out: ${why}`);
    return warnings.length > 0 ? { warnings } : {};
  }
}
