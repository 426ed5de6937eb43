import { type Command, Option } from 'commander';
import { ITEM_STATES, type ItemState } from '../../core/item.ts';
import type { ItemView } from '../../core/views.ts';
import { optionalBatchArgument, wholeNumber } from '../options.ts';
import { note, print, printJsonArray } from '../output.ts';
import { pagesOf } from '../pages.ts';
import type { Session } from '../session.ts';
import { resultHeadings, resultRow } from '../show/item.ts';
import { columnWidths, table } from '../show/text.ts';

/** A longer value is shown whole, and pushes only its own row out of line. */
const MAX_COLUMN_WIDTH = 32;

interface Options {
  state?: ItemState;
  limit?: number;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  command
    .addArgument(optionalBatchArgument())
    .addOption(new Option('--state <state>', 'only items in this state').choices(ITEM_STATES))
    .option('--limit <count>', 'how many items to show (default: all)', wholeNumber(1))
    .action(async (batch: string, { state, limit, json }: Options) => {
      const { herd } = await session.backend();
      const { id, counts } = await herd.get(batch);
      const pages = pagesOf((cursor) => herd.items(id, { state, cursor }), limit);
      await (json ? printJsonArray(pages) : printTable(pages, counts.total));
    });
}

/** The first page decides the columns, so that no more than a page is ever held. */
async function printTable(pages: AsyncIterable<ItemView[]>, total: number): Promise<void> {
  let names: string[] | undefined;
  let widths: number[] | undefined;
  for await (const items of pages) {
    const columns = names ?? [...new Set(items.flatMap(({ params }) => Object.keys(params)))];
    const rows = items.map((item) => resultRow(item, columns, Date.now()));
    if (!names) rows.unshift(resultHeadings(columns));
    names = columns;
    widths ??= columnWidths([...rows, [String(total - 1)]], MAX_COLUMN_WIDTH);
    await print(table(rows, widths));
  }
  if (!names) note(['No items.']);
}
