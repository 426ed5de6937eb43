import type { Command } from 'commander';
import { reportUploads } from '../../../azureml/assets/upload-report.ts';
import { workspaceIfNamedBy } from '../../../azureml/connector.ts';
import { type PlannedItem, planBatch, priceOfAnHour } from '../../../batches/intake/plan.ts';
import { readBatchFile } from '../../../client/batch-file.ts';
import type { Session } from '../../../client/session.ts';
import { sum } from '../../../core/base/objects.ts';
import type { Problem } from '../../../core/base/problem.ts';
import { moneyInWords, parsePrices } from '../../../core/batch/prices.ts';
import { partsOf } from '../../../core/batch/stages.ts';
import { tidyMoney } from '../../../core/views/money.ts';
import { MAX_NAME_LENGTH } from '../../../spec/batch/batch-schema.ts';
import { addFileArgument, fileOf, named, nameOption } from '../../az-habits.ts';
import { setOption, wholeNumber } from '../../options.ts';
import { print, printJsonArray, toJson, warn, write } from '../../output.ts';
import { planLines, plannedItemLines, stagedPlanLines, uploadLines } from '../../show/plan.ts';
import { figure, paint, paragraphs } from '../../show/text.ts';

const ITEMS_SHOWN = 10;
/** The most uploads that a plan lists, since a parameter may name a file for each item. */
const UPLOADS_SHOWN = 30;
const ITEMS_PER_WRITE = 200;

interface Options {
  set?: Record<string, string>;
  name?: string;
  limit?: number;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  addFileArgument(command)
    .addOption(setOption())
    .addOption(nameOption(MAX_NAME_LENGTH))
    .option('--limit <count>', `how many items to show (default: ${ITEMS_SHOWN}; all with --json)`, wholeNumber(0))
    .action(async (_, { set, name, json, limit = json ? Infinity : ITEMS_SHOWN }: Options) => {
      const batch = named(
        await readBatchFile(session, fileOf(command), { set, onUnrunnable, holes: { dates: true } }),
        name,
      );
      const uploads = await reportUploads(batch);
      const { total, stages, items, unlisted } = planBatch(batch, { limit });
      const prices = parsePrices(session.settings.variables);
      const home = workspaceIfNamedBy(session.settings.variables);
      const hourly = partsOf(batch).flatMap((part) => {
        const price = tidyMoney(priceOfAnHour(part, prices, home) ?? null);
        return price === null ? [] : { stage: part.stage?.name, price, currency: prices.currency };
      });
      if (json) {
        await write(
          `{"total":${total},${unlisted ? `"unlisted":${toJson(unlisted)},` : ''}${stages ? `"stages":${toJson(stages)},` : ''}${hourly[0] ? `"hourly":${toJson(hourly)},` : ''}"uploads":${toJson(uploads)},"items":`,
        );
        await printJsonArray(inPages(items));
        await write('}\n');
      } else {
        const shown = uploads.slice(0, UPLOADS_SHOWN).map(uploadLines);
        const others = uploads.length - shown.length;
        if (others > 0) shown.push([paint('dim', `and ${figure(others)} more to upload, which --json lists.`)]);
        await print(
          paragraphs(
            ...(stages ? stagedPlanLines(batch, stages) : [planLines(batch, total)]),
            hourly.map(hourlyLine),
            ...shown,
          ),
        );
        for (const page of inPages(items)) await print(page.flatMap((item) => ['', ...plannedItemLines(item)]));
        const unshown = sum<{ total: number }>(stages ?? [{ total }], ({ total }) => Math.max(0, total - limit));
        const rest = `and ${figure(unshown)} more. --limit shows more, and --json the whole of each job.`;
        if (unshown > 0) await print(['', paint('dim', rest)]);
      }
      for (const { path, secrets } of uploads.filter(({ secrets }) => secrets.length > 0)) {
        warn(`${path} would be uploaded with what may be secrets: ${secrets.join(', ')}. List them in .amlignore.`);
      }
    });
}

const hourlyLine = ({
  stage,
  price,
  currency,
}: {
  stage: string | undefined;
  price: number;
  currency: string;
}): string =>
  `An hour${stage ? ` of ${stage}` : ''} at full concurrency costs an estimated ${moneyInWords(price, currency)}.`;

const onUnrunnable = ({ place, message, remedy }: Problem): void =>
  warn(`${place}: \`run\` would refuse this. ${message} ${remedy}`);

function* inPages(items: Iterable<PlannedItem>): Generator<PlannedItem[]> {
  const page: PlannedItem[] = [];
  for (const item of items) if (page.push(item) === ITEMS_PER_WRITE) yield page.splice(0);
  yield page;
}
