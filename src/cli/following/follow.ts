// Following a batch: showing it, and driving it too if nobody else does.
import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import type { Backend } from '../../client/backend.ts';
import { drive } from '../../client/drive.ts';
import type { Session } from '../../client/session.ts';
import { Problem } from '../../core/base/problem.ts';
import { SECOND } from '../../core/base/time.ts';
import { isFinished, type Summary } from '../../core/views/types.ts';
import { systemClock as clock } from '../../support/clock.ts';
import { exitStatusOf } from '../exit.ts';
import type { FollowOptions } from '../options.ts';
import { closeLive, isInteractive, note, print, printJson, report, widthOf } from '../output.ts';
import { commandLines } from '../show/batch.ts';
import { reportLines } from '../show/report.ts';
import { wrap } from '../show/text.ts';
import { logPrinter, openInStudio } from './first-job.ts';
import { linkPrinter } from './job-links.ts';
import { openProgress } from './progress.ts';

const HANDOVER_MS = 20 * SECOND;

/** How `run`, `resume`, `retry` and `adopt` end. It sets the exit status. */
export async function followToEnd(session: Session, started: Summary, options: FollowOptions): Promise<void> {
  if (options.detach && !isFinished(started.state)) return detach(session, started, options);
  const first = options.web ? await openInStudio(session, started, options) : started;
  const last = await follow(session, first, options);
  const summary = (!isFinished(last.state) && (await session.giveUp?.())) || last;
  session.giveUp = undefined;
  process.exitCode = exitStatusOf(summary.state);
  await conclude(session, summary, options);
}

/** Gives the batch as it stands when it has ended, when `isEnough` says so, or when the time is up. */
export async function follow(
  session: Session,
  first: Summary,
  { timeout, stream, json }: FollowOptions,
  isEnough?: (summary: Summary) => Promise<boolean>,
): Promise<Summary> {
  const backend = await session.backend();
  const printLog = stream ? logPrinter(backend.herd, first, json) : undefined;
  if (isFinished(first.state)) {
    await printLog?.(first);
    return first;
  }
  const show = await openProgress(first, clock.now());
  const printLinks = linkPrinter(backend.herd);
  let reported: Summary | undefined;
  const onSummary = async (summary: Summary): Promise<void> => {
    session.farewell = () => (session.giveUp ? ['Interrupted.'] : leavingLines('Interrupted', backend, summary));
    await printLinks(summary);
    await printLog?.(summary);
    show(summary, clock.now());
    if (!isDeepStrictEqual(summary, reported)) report({ type: 'progress', summary });
    reported = summary;
  };
  const summary = await drive(backend, first, { signal: session.interrupted, onSummary, timeout, isEnough });
  session.farewell = undefined;
  closeLive();
  return summary;
}

/** Prints the closing report of a batch that was followed. */
export async function conclude(session: Session, summary: Summary, { json }: FollowOptions): Promise<void> {
  const backend = await session.backend();
  if (json) await printJson(summary);
  if (!isFinished(summary.state)) return note(leavingLines('Stopped waiting', backend, summary));
  const options = {
    now: clock.now(),
    width: widthOf(json ? process.stderr : process.stdout),
    withRetries: isInteractive(process.stderr),
  };
  const lines = reportLines(summary, await backend.herd.failures(summary.id), options);
  if (json) note(lines);
  else await print(lines);
}

function leavingLines(why: string, backend: Backend, summary: Summary): string[] {
  const { id } = summary;
  const commands: [string, string][] = [
    [`resume ${id}`, 'follow it to its end'],
    [`cancel ${id}`, 'end it'],
  ];
  const width = widthOf(process.stderr);
  const sentences = [`${why}. ${id} is unfinished.`, backend.whatGoesOn(summary)];
  return [...sentences.flatMap((sentence) => wrap(sentence, width)), ...commandLines(commands, width)];
}

/** Leaves the batch with a `watch` of its own in the background, which ends when the batch does. */
async function detach(session: Session, first: Summary, { json, web }: FollowOptions): Promise<void> {
  const backend = await session.backend();
  const { id } = first;
  await backend.close();
  if (!(await backend.isDriven(first))) {
    const main = fileURLToPath(new URL('./main.js', import.meta.url));
    const options = { detached: true, stdio: 'ignore', windowsHide: true, env: session.settings.variables } as const;
    const child = spawn(process.execPath, [main, 'watch', id], options);
    const giveUpAt = clock.now() + HANDOVER_MS;
    while (child.exitCode !== 0 && !(await backend.isDriven(first))) {
      if (child.exitCode !== null || clock.now() > giveUpAt) throw notHandedOver(id);
      await clock.sleep(25);
    }
  }
  // This comes after the handover, which would stop a job that was running on this machine.
  if (web) await openInStudio(session, first, { detach: true });
  const commands: [string, string][] = [
    [`watch ${id}`, 'follow it'],
    [`cancel ${id}`, 'end it'],
  ];
  note(['It goes on without this command.', ...commandLines(commands, widthOf(process.stderr))]);
  await (json ? printJson(await backend.herd.get(id)) : print([id]));
}

function notHandedOver(id: string): Problem {
  return new Problem('unavailable', {
    code: 'not_detached',
    message: `${id} is stored, but no background process took it over.`,
    remedy: `Drive it from here: amlherd resume ${id}`,
  });
}
