import type { Command } from 'commander';
import type { Finding } from '../../../azureml/checks/findings.ts';
import type { Session } from '../../../client/session.ts';
import type { Project } from '../../../settings/project.ts';
import { clean, cleanLines } from '../../../support/printable.ts';
import { checkUp } from '../../checkup.ts';
import { EXIT } from '../../exit.ts';
import { print, printJson } from '../../output.ts';
import { indent, paint, paragraphs, table } from '../../show/text.ts';

const MARKS = { ok: paint('green', 'ok     '), unknown: paint('yellow', 'unknown'), failed: paint('red', 'failed ') };
const CHECK_WIDTH = 19;

export function define(command: Command, session: Session): void {
  command.option('--local', 'show the settings, and leave Azure alone').action(async ({ json }: { json?: boolean }) => {
    const project = await session.project();
    if (!json) await print(paragraphs(...settingBlocks(project), [paint('bold', 'Checks')]));
    const checks: Finding[] = [];
    for await (const finding of checkUp(session.settings, project.values)) {
      checks.push(finding);
      if (!json) await print(findingLines(finding));
    }
    const settings = project.used.map(({ name, text, source }) => ({ name, value: text, source }));
    const unused = project.unused.map(({ key, source, why }) => ({ key, source, why }));
    if (json) await printJson({ settings, unused, checks });
    const failure = checks.find((finding) => finding.result === 'failed');
    if (failure) process.exitCode = failure.kind === 'unavailable' ? EXIT.unavailable : EXIT.badInput;
  });
}

function settingBlocks({ used, unused }: Project): string[][] {
  const block = (heading: string, rows: string[][]): string[] =>
    rows.length > 0 ? [paint('bold', heading), ...indent(table(rows))] : [];
  return [
    block(
      'Settings',
      used.map(({ name, text, source }) => [clean(name), clean(text), paint('dim', clean(source))]),
    ),
    block(
      'Unused',
      unused.map(({ key, why, source }) => [clean(key), clean(why), paint('dim', clean(source))]),
    ),
  ];
}

function findingLines(finding: Finding): string[] {
  const text = finding.result === 'failed' ? `${finding.message}\n${finding.remedy}` : finding.message;
  const [first, ...rest] = cleanLines(text).split('\n');
  const lead = `${MARKS[finding.result]}  ${finding.check.padEnd(CHECK_WIDTH)}`;
  return indent([lead + first, ...rest.map((line) => ' '.repeat(9 + CHECK_WIDTH) + line)]);
}
