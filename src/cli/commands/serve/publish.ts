import { type Command, Option } from 'commander';
import { allOf } from '../../../client/pages.ts';
import type { Session } from '../../../client/session.ts';
import { Problem } from '../../../core/base/problem.ts';
import { countItems } from '../../../core/batch/layout.ts';
import { hasDates } from '../../../core/schedules/placing.ts';
import type { Template } from '../../../ledger/records.ts';
import { checkName } from '../../../spec/requests.ts';
import { setOption } from '../../options.ts';
import { note, print, printJson, sayWarnings } from '../../output.ts';
import { figure, paint, plural, table } from '../../show/text.ts';
import { readForService } from '../../stored-batch.ts';

/** A date in a batch's name is no part of its template's. */
const DATED = /[-_]?\$\{\{.*?\}\}/g;

interface Options {
  name?: string;
  set?: Record<string, string>;
  list?: boolean;
  delete?: string;
  json?: boolean;
}

export function define(command: Command, session: Session): void {
  command
    .argument('[file]', 'a batch file, or an Azure ML job file')
    .option('--name <name>', "the template's name (default: the batch's)")
    .addOption(setOption())
    .option('--local', 'for `amlherd serve --local`')
    .addOption(new Option('--list', 'list the templates instead').conflicts(['name', 'set', 'delete']))
    .addOption(new Option('--delete <name>', 'delete a template instead').conflicts(['name', 'set']))
    .action(async (file: string | undefined, options: Options) => {
      const { name, set, list, delete: unwanted, json } = options;
      if ((file === undefined) !== Boolean(list || unwanted !== undefined)) throw unclear();
      if (name !== undefined) checkName(name);
      session.flags = { ...session.flags, forService: true };
      const { templates } = await (await session.backend()).catalog();

      if (file !== undefined) {
        const { batch, holes } = await readForService(session, file, set);
        const template = await templates.put(name ?? batch.name.replace(DATED, '').replace(/^[-_]+/, ''), batch);
        const starter = hasDates(batch) ? 'schedule' : holes.rows ? 'trigger' : undefined;
        const how = starter ? `. To use it: amlherd ${starter} set NAME --template ${template.name} ...` : '';
        note([`Published ${template.name}${how || `: ${sizeOf(batch)}. To start it, send:`}`]);
        await (json ? printJson(template) : print(starter ? [] : [JSON.stringify({ template: template.name })]));
      } else if (unwanted !== undefined) {
        await templates.delete(unwanted);
        await (json ? printJson({ deleted: unwanted }) : print([`Deleted the template ${unwanted}.`]));
      } else {
        const all = await allOf((cursor) => templates.list({ cursor }).then(sayWarnings));
        await (json ? printJson(all) : show(all));
      }
    });
}

async function show(templates: Template[]): Promise<void> {
  if (templates.length === 0) return note(['No templates. `amlherd publish FILE` stores one.']);
  const rows = templates.map(({ name, batch, publishedAt }) => [
    name,
    batch.stages ? sizeOf(batch) : figure(countItems(batch)),
    publishedAt,
  ]);
  await print(table([['TEMPLATE', 'ITEMS', 'PUBLISHED'].map((heading) => paint('dim', heading)), ...rows]));
}

function unclear(): Problem {
  const remedy = 'Give either a FILE, or --list, or --delete NAME.';
  return new Problem('invalid', { code: 'bad_usage', message: 'It is unclear what to publish.', remedy });
}

const sizeOf = (batch: Template['batch']): string =>
  batch.stages ? plural(Object.keys(batch.stages).length, 'stage') : plural(countItems(batch), 'item');
