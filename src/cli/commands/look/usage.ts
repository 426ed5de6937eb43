import { type Command, Option } from 'commander';
import { USAGE_KEYS, type UsageQuery } from '../../../batches/queries/usage.ts';
import type { Session } from '../../../client/session.ts';
import { moneyInWords } from '../../../core/batch/prices.ts';
import { clean } from '../../../support/printable.ts';
import { checkSince } from '../../options.ts';
import { note, print, printJson, warn } from '../../output.ts';
import { paint, table } from '../../show/text.ts';

export function define(command: Command, session: Session): void {
  command
    .addOption(new Option('--by <key>', 'what to add up by').choices(USAGE_KEYS).default('owner'))
    .option('--since <when>', 'only batches started since then, as in 30d or 2026-03-29', checkSince)
    .action(async ({ by = 'owner', since, json }: UsageQuery & { json?: boolean }) => {
      const { value, warnings = [] } = await (await session.backend()).herd.usage({ by, since });
      for (const warning of warnings) warn(warning);
      if (json) return printJson(value);
      if (value.length === 0) return note(['No batch has run a job in that time.']);
      const headings = [by.toUpperCase(), 'NODE-HOURS', 'ESTIMATED COST'].map((heading) => paint('dim', heading));
      const rows = value.map(({ key, nodeHours, cost, currency }) => [
        clean(key),
        nodeHours.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 }),
        cost === null ? paint('dim', 'unknown') : moneyInWords(cost, currency),
      ]);
      await print(table([headings, ...rows]));
    });
}
