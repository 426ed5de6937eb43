import { connector, workspaceNamedBy } from '../azureml/connector.ts';
import { cancelByTags } from '../batches/control/cancel-by-tags.ts';
import type { Session } from '../client/session.ts';
import { systemClock as clock } from '../support/clock.ts';
import { clean } from '../support/printable.ts';
import { EXIT } from './exit.ts';
import type { FollowOptions } from './options.ts';
import { note, print, printJson } from './output.ts';
import { figure, plural } from './show/text.ts';

/** `cancel --by-tags`. It opens no ledger and calls no service. */
export async function cancelWithoutLedger(session: Session, id: string, options: FollowOptions): Promise<void> {
  const { json, timeout = Infinity } = options;
  const { variables, person } = session.settings;
  const workspace = await connector(variables, person)(workspaceNamedBy(variables));
  await workspace.check();
  note([`Canceling the jobs that are tagged with ${clean(id)}.`]);
  const { isDone, ...result } = await cancelByTags(workspace, id, clock, clock.now() + timeout - performance.now());
  const { found, canceled, unconfirmed, trouble } = result;
  if (!isDone) {
    process.exitCode = EXIT.unfinished;
    note([clean(`Stopped waiting, with ${plural(unconfirmed.length, 'job')} not confirmed. ${trouble ?? ''}`)]);
  }
  await (json ? printJson(result) : print([`Found ${plural(found, 'job')}, and canceled ${figure(canceled.length)}.`]));
}
