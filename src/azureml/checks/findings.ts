// What `doctor` checks of a workspace, as whoever is connected to it: a user, or the service. Nothing is changed.

import { Problem, type ProblemKind } from '../../core/base/problem.ts';
import { redact } from '../../core/base/redact.ts';
import type { Site } from '../../core/base/site.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Workspace } from '../workspace.ts';
import { checkHistory, checkMlflow, checkStorage, lackingActions } from './access.ts';

export type Finding = { check: string; message: string } & (
  | { result: 'ok' | 'unknown' }
  | { result: 'failed'; kind: ProblemKind; remedy: string }
);

/** Gives what it found, or undefined if Azure would not say. Throws a Problem for what is wrong. */
type Probe = () => Promise<string | undefined>;

/** A firewall may answer nothing at all, and the service has 230 seconds for two rounds of checks. */
const PATIENCE_MS = 90 * SECOND;

export async function examine(check: string, probe: Probe): Promise<Finding> {
  try {
    const message = await probe();
    return {
      check,
      result: message ? 'ok' : 'unknown',
      message: message ?? 'Azure would not say. This stops no batch.',
    };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const { kind, message, remedy, place } = error;
    return { check, result: 'failed', kind, message: redact(place ? `${place}: ${message}` : message), remedy };
  }
}

/** `assignee` stands for the identity in remedies. If the workspace itself fails, that is the only finding. */
export async function examineWorkspace(workspace: Workspace, assignee: string): Promise<Finding[]> {
  const { connection } = workspace;
  const inTime = async (check: string, probe: Probe): Promise<Finding> => {
    const over = new AbortController();
    const silence = (): Promise<never> => connection.clock.sleep(PATIENCE_MS, over.signal).then(noAnswer);
    return examine(check, () => Promise.race([probe(), silence()])).finally(() => over.abort());
  };
  const answers = (isAnswering: boolean): string | undefined => (isAnswering ? 'It answers.' : undefined);
  const reached = await inTime('workspace', () => workspace.check().then(() => answers(true)));
  if (reached.result === 'failed') return [reached];
  return Promise.all([
    reached,
    inTime('roles', () => checkRoles(workspace, assignee)),
    inTime('storage', () => checkStorage(connection)),
    inTime('run history', () => checkHistory(workspace).then(answers)),
    inTime('mlflow', () => checkMlflow(workspace).then(answers)),
  ]);
}

/** The same of a service's other workspaces, each finding under the workspace's name. */
export async function examineOthers(home: Workspace, sites: Site[], assignee: string): Promise<Finding[]> {
  const ofOne = async (site: Site): Promise<Finding[]> =>
    (await examineWorkspace(home.at(site), assignee)).map((finding) => ({
      ...finding,
      check: `${finding.check} of ${site}`,
    }));
  return (await Promise.all(sites.map(ofOne))).flat();
}

async function checkRoles({ connection }: Workspace, assignee: string): Promise<string | undefined> {
  const lacking = await lackingActions(connection);
  if (!lacking?.length) return lacking && 'They allow running and canceling jobs, and registering code.';
  const remedy = `Ask an owner for: az role assignment create --assignee ${assignee} --role "AzureML Data Scientist" --scope ${connection.path}`;
  throw new Problem('unavailable', { code: 'no_role', message: `No role allows ${lacking.join(', ')}.`, remedy });
}

function noAnswer(): never {
  throw new Problem('unavailable', {
    code: 'no_answer',
    message: `Nothing answered in ${PATIENCE_MS / SECOND} seconds.`,
    remedy: 'If the workspace is private, come from its network. A deployed service needs a subnet for that.',
  });
}
