import { type Command, InvalidArgumentError } from 'commander';
import type { Session } from '../../../client/session.ts';
import { Problem } from '../../../core/base/problem.ts';
import type { Batch } from '../../../core/batch/batch.ts';
import type { Update } from '../../../core/loop/control.ts';
import { batchArgument, wholeNumber } from '../../options.ts';
import { print, printJson } from '../../output.ts';

export function define(command: Command, session: Session): void {
  command
    .addArgument(batchArgument())
    .option('--concurrency <count>', 'the most attempts live at once', wholeNumber(1))
    .option('--tolerate <count|share>', 'failed items that still count as success, as in 3 or 5%', parseTolerance)
    .option('--attempts <count>', "tries in all for an item's own failures", wholeNumber(1))
    .action(async (batch: string, { concurrency, tolerate, attempts, json }: Update & { json?: boolean }) => {
      const changes = { concurrency, tolerate, attempts };
      const given = Object.entries(changes).filter(([, value]) => value !== undefined);
      if (given.length === 0) {
        const remedy = 'Give --concurrency, --tolerate or --attempts.';
        throw new Problem('invalid', { code: 'empty_update', message: 'There is nothing to update.', remedy });
      }
      const summary = await (await session.backend()).herd.update(batch, changes);
      const words = given.map((change) => change.join(' ')).join(', ');
      await (json ? printJson(summary) : print([`Updated ${summary.id}: ${words}.`]));
    });
}

function parseTolerance(text: string): Batch['tolerate'] {
  const amount = Number.parseFloat(text);
  if (/^\d+$/.test(text)) return amount;
  if (/^(\d+\.?\d*|\.\d+) ?%$/.test(text) && amount <= 100) return `${amount}%`;
  throw new InvalidArgumentError('Give a count such as 3, or a share such as 5%.');
}
