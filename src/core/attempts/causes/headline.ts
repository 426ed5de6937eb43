// The one line that says why an attempt failed.
import type { Failure } from '../../state/item.ts';
import { type FatalError, fatalError, linesOf } from './fatal-error.ts';
import { type FailureMessage, whoseFailure } from './message.ts';
import { deathByStatus, deathIn } from './signals.ts';
import { AZURE_SIGNS, BROKEN_MACHINE, findSign, PROGRAM_SIGNS } from './signs.ts';

const MAX_LENGTH = 200;

/** Words that Azure puts around many reasons. */
const WRAPPING =
  /AzureML ?(Compute|Kubernetes) job failed[.: ]*(\d+:\{"Msg":")?|","Code":\d+\}|Execution failed\.|(For more details, |Please )check log file.*|Failed to execute command group with error|Job submission to AzureML Compute encountered an Exception with status code|Run docker command to pull \w+ image failed with error:|Error response from daemon:|Error Code:|(Failed Step|Native Error):[\s\S]*?Error Message:|\| session_id=\S*|(?<=Container) `[\s\S]*GetErrorFromContainerFailed/gi;

/** Why an attempt failed, in one line. A failure that was stored without its `reason` gets one from what was stored. */
export function headline({ reason, cause, message, log = '' }: Failure): string {
  if (reason) return reason;
  const said = whoseFailure(message);
  const isPrograms = cause === 'program' || cause === 'out_of_memory' || BROKEN_MACHINE.pattern.test(log);
  return isPrograms ? programsReason(said, programsError(said, fatalError(log)), log) : azuresReason(said) || cause;
}

/** What ended the command, going by its log, by what Azure quotes of it, and by its exit status. */
export function programsError(
  { azureSays, programSays, exitCode }: FailureMessage,
  logged?: FatalError,
): string | undefined {
  const errors = [logged, fatalError(programSays)];
  const error = (errors.find((each) => each && !each.isGuess) ?? errors.find(Boolean))?.text;
  const death = deathByStatus(exitCode) ?? deathIn(azureSays);
  // A signal strikes without warning, so an error before it was survived, unless it is of the same trouble.
  const explainsDeath =
    error && (BROKEN_MACHINE.pattern.test(error) || (death?.includes('SIGKILL') && findSign(error, PROGRAM_SIGNS)));
  return explainsDeath ? error : (death ?? error);
}

/** With no error to show, the last line may be the reason, as after `sys.exit('no rows')`, or mere progress. */
export function programsReason(said: FailureMessage, error: string | undefined, log = ''): string {
  if (error) return shorten(said.steps + error);
  const last = linesOf(log || said.programSays)
    .at(-1)
    ?.trim();
  const ending = said.exitCode === undefined ? azuresReason({ ...said, steps: '' }) : `Exit status ${said.exitCode}.`;
  return shorten(`${said.steps}${ending}${last ? ` Its last line: ${last}` : ''}`);
}

/** Why Azure failed a job, in one line. `logged` is the error in the log of the build or the mount. */
export function azuresReason({ steps, azureSays }: FailureMessage, logged?: string): string {
  const said = azureSays.replace(WRAPPING, ' ').trim() || azureSays;
  const text = !logged
    ? said
    : said.includes(logged.split(' ')[0] ?? '')
      ? logged
      : `${said.split(/(?<=\.)\s|\n/)[0]} ${logged}`;
  return shorten(steps + text.replace(/\s+/g, ' ').trim());
}

/** A line that is too long keeps its beginning, and the words that gave the cause away. */
function shorten(line: string): string {
  if (line.length <= MAX_LENGTH) return line;
  const signAt = line.search(findSign(line, AZURE_SIGNS)?.pattern ?? /^/);
  const kept =
    signAt < MAX_LENGTH - 50
      ? line
      : `${line.slice(0, line.lastIndexOf(' ', 70) + 1)}…${line.slice(Math.max(70, line.lastIndexOf(' ', signAt - 15)))}`;
  return kept.length > MAX_LENGTH ? `${kept.slice(0, MAX_LENGTH - 1)}…` : kept;
}

/** A number that names a kind of failure, such as an HTTP status, an errno or a signal, and then any other. */
const NUMBER =
  /(\b(?:HTTP\w*(?: Error|\/[\d.]+)?|status(?:[ _]?code)?|(?:error|exit|return) ?code|errno|signal|Xid)[\s:=('"]{1,3}-?\d{1,3}\b|\b(?:error|response|returned|got|code|failed(?: with)?)[\s:=(['"]{1,3}[45]\d\d\b(?![.,]\d)|\b[45]\d\d\W{1,2}(?:(?:Client|Server) Error|Bad |Unauthorized|Forbidden|Not Found|Conflict|Too Many|Internal|Service|Gateway))|0x[\da-f]+|\d+(?:\.\d+)?(?:e[-+]?\d+)?/gi;

/** Takes out what differs between two failures of one kind: addresses, paths, ids and measures. */
export function mask(text: string): string {
  return text
    .replace(/(?<![\w/\\.~-])(?!HTTP\/\d)[\w:.~-]*[/\\][^\s'"`,)]+/g, '<path>')
    .replace(/\b[\da-f]{8}[\da-f-]*\b|\b[\w-]+-\d+-\d+\b/gi, '<id>')
    .replace(NUMBER, (_, telling: string | undefined) => telling ?? '<n>');
}
