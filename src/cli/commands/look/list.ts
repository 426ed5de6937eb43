import { type Command, Option } from 'commander';
import { pagesOf } from '../../../client/pages.ts';
import type { Session } from '../../../client/session.ts';
import { msToWords } from '../../../core/base/time.ts';
import { BATCH_STATES, type BatchState, type Summary } from '../../../core/views/types.ts';
import { clean } from '../../../support/printable.ts';
import { checkSince, wholeNumber } from '../../options.ts';
import { note, print, printJsonArray, sayWarnings, widthOf } from '../../output.ts';
import { countDone, elapsed, paintState } from '../../show/batch.ts';
import { figure, fit, paint, table } from '../../show/text.ts';

const BATCHES_SHOWN = 50;

interface Options {
  state?: BatchState;
  key?: string;
  owner?: string;
  name?: string;
  since?: string;
  limit?: number;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  command
    .addOption(new Option('--state <state>', 'only batches in this state').choices(BATCH_STATES))
    .option('--key <key>', 'only the batch with this key')
    .option('--owner <name>', 'only the batches of this owner')
    .option('--name <text>', 'only batches with this in their name, in any case')
    .option('--since <when>', 'only batches started since then, as in 7d or 2026-03-29', checkSince)
    .option('--limit <count>', `how many to show (default: ${BATCHES_SHOWN}; all with --json)`, wholeNumber(1))
    .action(async ({ state, key, owner, name, since, json, limit = json ? Infinity : BATCHES_SHOWN }: Options) => {
      const { herd } = await session.backend();
      const fetch = (cursor: string | undefined): ReturnType<typeof herd.list> =>
        herd.list({ state, key, owner, name, since, cursor }).then(sayWarnings);
      if (json) return printJsonArray(pagesOf(fetch, limit));

      const summaries: Summary[] = [];
      for await (const page of pagesOf(fetch, limit + 1)) summaries.push(...page);
      const isNarrowed = (state ?? key ?? owner ?? name ?? since) !== undefined;
      if (summaries.length === 0)
        return note([isNarrowed ? 'No batches match.' : 'No batches. `amlherd run FILE` starts one.']);
      const headings = ['BATCH', 'STATE', 'DONE', 'FAILED', 'JOBS', 'STARTED', 'TIME', 'OWNER', 'KEY'];
      const rows = [headings.map((heading) => paint('dim', heading)), ...summaries.slice(0, limit).map(rowOf)];
      await print(table(rows).map((line) => fit(line, widthOf(process.stdout))));
      if (summaries.length > limit) note(['There are older batches, which --limit shows.']);
    });
}

function rowOf(summary: Summary): string[] {
  const { id, state, counts, attempts, createdAt, owner, key = '' } = summary;
  const now = Date.now();
  const done = `${figure(countDone(counts))}/${figure(counts.total)}`;
  const started = `${msToWords(now - Date.parse(createdAt)).split(' ')[0]} ago`;
  const failed = counts.failed > 0 ? paint('red', figure(counts.failed)) : '0';
  return [
    id,
    paintState(state),
    done,
    failed,
    figure(attempts),
    started,
    elapsed(summary, now),
    clean(owner),
    clean(key),
  ];
}
