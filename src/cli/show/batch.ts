// A batch in words: the parts that the live view, `status` and the closing report share.

import { msToWords } from '../../core/base/time.ts';
import { itemInWords, nameOfItem } from '../../core/batch/ids.ts';
import type { ItemState } from '../../core/state/item.ts';
import type { Counts } from '../../core/state/totals.ts';
import { type FailureGroup, isFinished, type StageView, type Summary } from '../../core/views/types.ts';
import { clean } from '../../support/printable.ts';
import { figure, indent, lengthOf, paint, plural, type Style, table, timeOfDay, wrap } from './text.ts';

export type Setback = Summary['setbacks'][number];

type State = StageView['state'] | ItemState;

const GROUPS_SHOWN = 8;
const STYLES: Record<State, Style> = {
  skipped: 'dim',
  running: 'cyan',
  active: 'cyan',
  paused: 'yellow',
  waiting: 'dim',
  succeeded: 'green',
  failed: 'red',
  canceled: 'yellow',
  stopped: 'dim',
};

export const paintState = (state: State, text: string = state): string => paint(STYLES[state], text);

export const countDone = ({ total, waiting, active }: Counts): number => total - waiting - active;

export function elapsed({ createdAt, endedAt }: Summary, now: number): string {
  return msToWords((endedAt ? Date.parse(endedAt) : now) - Date.parse(createdAt));
}

/** The state comes first, so that a narrow terminal cuts only the id. */
export function titleLine(summary: Summary, now: number): string {
  const { id, state } = summary;
  const since = state === 'running' ? 'for' : state === 'succeeded' ? 'in' : 'after';
  return `${paint('bold', paintState(state))} ${since} ${elapsed(summary, now)}  ${id}`;
}

/** Each kind of item has a glyph of its own, so that the bar reads without colour. */
export function barLine(counts: Counts, width: number, remark = ''): string {
  const done = countDone(counts);
  const label = ` ${figure(done)} of ${figure(counts.total)}${remark && `, ${remark}`}`;
  const cells = Math.max(8, Math.min(40, width - lengthOf(label) - 1));
  const parts: [ItemState, string, number][] = [
    ['succeeded', '█', counts.succeeded + counts.stopped],
    ['failed', '▚', counts.failed],
    ['canceled', '▞', counts.canceled],
    ['active', '▒', counts.active],
    ['waiting', '·', counts.waiting],
  ];
  // One failure in thousands still gets a cell. The largest part makes up the difference.
  const sizes = parts.map(([, , count]) => count && Math.max(1, Math.round((count / counts.total) * cells)));
  const largest = sizes.indexOf(Math.max(...sizes));
  const excess = sizes.reduce((sum, size) => sum + size, -cells);
  const draw = ([state, glyph]: (typeof parts)[number], at: number): string =>
    paintState(state, glyph.repeat(Math.max(0, (sizes[at] ?? 0) - (at === largest ? excess : 0))));
  return (counts.total > 0 ? parts.map(draw).join('') : paint('dim', '·'.repeat(cells))) + label;
}

export function countsLine({
  counts,
  attempts,
  reused,
  unaccepted = 0,
}: Pick<Summary, 'counts' | 'attempts' | 'reused' | 'unaccepted'>): string {
  const held = Math.min(unaccepted, counts.active);
  const parts: [ItemState, number, string?][] = [
    ['succeeded', counts.succeeded],
    ['failed', counts.failed],
    ['canceled', counts.canceled],
    ['stopped', counts.stopped],
    ['active', counts.active - held],
    ['waiting', held, 'not yet accepted by Azure'],
    ['waiting', counts.waiting],
  ];
  const words = parts
    .filter(([state, count]) => count > 0 || state === 'succeeded')
    .map(([state, count, name = state]) => paintState(state, `${figure(count)} ${name}`));
  return `${words.join(', ')}; ${plural(attempts, 'job')}${reused ? `, and ${figure(reused)} reused` : ''}`;
}

export function thenLines({ then }: Summary, width: number): string[] {
  if (!then) return [];
  const { state, cause, message, outputs } = then;
  const why = state === 'failed' && message ? wrap(clean(`${cause}: ${message}`), width - 2) : [];
  const places = Object.entries(outputs).map(([name, place]) => [clean(name), clean(place)]);
  return [`then: ${paintState(state)}`, ...indent([...why, ...table(places)])];
}

/** Says that the `then` job is active, since the counts stand still while it runs. */
export const thenNews = ({ then }: Summary): string[] =>
  then?.state === 'active' ? [`then: ${paintState('active')}`] : [];

/** Whatever explains a wait or an early end. */
export function remarks({ reason, waitingOn, refusals = [], stuck, strays, advice }: Summary, width: number): string[] {
  const said = [
    reason,
    waitingOn && `Waiting on: ${waitingOn}`,
    ...refusals,
    stuck && `${plural(stuck, 'job')} flagged as stuck`,
    strays && `Not confirmed as canceled, and may still be running: ${strays.join(', ')}`,
    advice,
  ];
  return said.flatMap((remark) => (remark ? wrap(clean(remark), width) : [])).map((line) => paint('yellow', line));
}

/** The decision comes before the message, which is what a narrow terminal cuts. */
export function setbackLine({ at, attempt, cause, message, decision, ...item }: Setback): string {
  const what = `${itemInWords(nameOfItem(item))}, attempt ${attempt}: ${paint('yellow', cause)}, ${clean(decision)}`;
  return `${paint('dim', timeOfDay(at))}  ${what}  ${paint('dim', clean(message))}`;
}

const someItems = (count: number, items: number[], stage?: string): string =>
  `item${count === 1 ? '' : 's'} ${items.map((item) => nameOfItem({ stage, item })).join(', ')}${count > items.length ? ', …' : ''}`;

export function notReusedLines({ notReused }: Summary, width: number): string[] {
  if (!notReused) return [];
  const lines = [...new Set(notReused.map(({ message }) => message))].flatMap((message) => [
    ...notReused
      .filter((group) => group.message === message)
      .map(
        ({ reason, count, items, stage }) =>
          `${figure(count)} × ${clean(reason)}  ${paint('dim', someItems(count, items, stage))}`,
      ),
    ...indent(wrap(clean(message), width - 4)),
  ]);
  return [paint('bold', 'Not reused, by reason'), ...indent(lines)];
}

export function failureLines(groups: FailureGroup[], width: number): string[] {
  if (groups.length === 0) return [];
  const lines = groups.slice(0, GROUPS_SHOWN).flatMap(({ cause, message, count, items, stage }) => {
    return [
      `${paint('red', `${figure(count)} × ${cause}`)}  ${paint('dim', someItems(count, items, stage))}`,
      ...indent(wrap(clean(message), width - 4)),
    ];
  });
  const more = groups.length > GROUPS_SHOWN ? [`and ${plural(groups.length - GROUPS_SHOWN, 'other kind')}`] : [];
  return [paint('bold', 'Failures, by cause'), ...indent([...lines, ...more])];
}

/** Commands to paste, each with its purpose as a shell comment where there is room. */
export function commandLines(commands: [command: string, purpose: string][], width: number): string[] {
  // Under `npm start` or `npx`, the command is not on the user's own path.
  const program = process.env.npm_command ? 'npx amlherd' : 'amlherd';
  const rows = commands.map(([command, purpose]) => [`${program} ${command}`, paint('dim', `# ${purpose}`)]);
  const full = indent(table(rows));
  return full.every((line) => lengthOf(line) <= width) ? full : indent(rows.map(([command = '']) => command));
}

export function nextCommands(
  { id, state, counts, best, stages = [], then }: Summary,
  groups: FailureGroup[],
): [string, string][] {
  const example = groups[0] && nameOfItem({ stage: groups[0].stage, item: groups[0].items[0] ?? 0 });
  const commands: ([string, string] | false)[] = [
    state === 'running' && [`watch ${id}`, 'follow it'],
    state === 'paused' && [`resume ${id}`, 'let it go on'],
    [`results ${id}`, 'every item'],
    [{ best }, ...stages].some(({ best }) => best) && [`results ${id} --job`, 'the best item, as a job file'],
    [`open ${id}`, 'the dashboard'],
    example !== undefined && [`status ${id} ${example}`, `what happened to item ${example}`],
    example === undefined ? counts.succeeded > 0 && [`logs ${id}`, 'a log'] : [`logs ${id} ${example}`, 'its log'],
    example !== undefined && [`repro ${id} ${example}`, 'run it again on this machine'],
    then?.job !== undefined && [`logs ${id} then`, 'the log of the "then" job'],
    isFinished(state) &&
      (counts.failed + counts.canceled > 0 || (state !== 'succeeded' && (then !== undefined || stages.length > 0))) && [
        `retry ${id}`,
        'run what did not succeed',
      ],
    isFinished(state) &&
      (counts.failed > 0 || stages.some(({ state }) => state === 'failed')) && [
        `retry ${id} --file FILE`,
        'the same, with corrected code or settings',
      ],
  ];
  return commands.filter((command) => command !== false);
}
