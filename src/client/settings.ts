// The one place where flags and variables become settings. A flag wins over its variable.
import { userInfo } from 'node:os';
import { resolve } from 'node:path';
import { isatty } from 'node:tty';
import type { Person } from '../azureml/auth/credential.ts';
import type { Variables } from '../azureml/connector.ts';
import { Problem } from '../core/base/problem.ts';
import type { WorkspaceId } from '../core/base/workspace-id.ts';
import { readOwner } from '../core/batch/owner.ts';
import { type Profile, parseFaults } from '../emulator/model/faults.ts';
import type { Mounts } from '../emulator/runner/mounts.ts';
import type { ProjectFlags } from '../settings/project.ts';
import { namesStorage } from '../support/storage-account.ts';

export interface SettingFlags extends ProjectFlags {
  local?: boolean;
  faults?: string;
  slots?: string;
  datastore?: Mounts;
  queue?: boolean;
  /** No flag, but said by a command whose work only a service can take up. */
  forService?: boolean;
}

/** How a command or a program reaches its user. */
export interface Voice {
  warn(message: string): void;
  /** Asks the person at the terminal to do something, such as to sign in. */
  prompt(message: string): void;
}

export interface Settings extends Pick<Voice, 'warn'> {
  /** The folder of the embedded ledger and the local workspaces. */
  home: string;
  /** Whose batches this command starts, and means by `@latest`. */
  owner: string | undefined;
  /** New batches run on this machine. */
  local: boolean;
  /** The folders that stand in for datastores there. */
  mounts: Mounts | undefined;
  /** Batches are with a service: at `AMLHERD_URL`, or else in its storage account. */
  isRemote: boolean;
  /** What flags say of the workspace. Unlike variables and files, they are meant for this very command. */
  flagged: Partial<WorkspaceId>;
  /** What a local workspace plays while this process has it open. */
  faults: Profile;
  /** How many commands a local workspace runs at once. */
  slots: number | undefined;
  /** With the flags folded in, so that a process which is given these has the same settings. */
  variables: Variables;
  person: Person;
}

export function readSettings(flags: SettingFlags, environment: Variables, { warn, prompt }: Voice): Settings {
  const home = resolve(environment.AMLHERD_HOME || '.amlherd');
  const faults = flags.faults ?? environment.AMLHERD_FAULTS;
  const slots = flags.slots ?? (environment.AMLHERD_SLOTS || undefined);
  if (slots !== undefined && !/^[1-9]\d{0,5}$/.test(slots)) {
    throw new Problem('invalid', {
      code: 'bad_setting',
      place: flags.slots === undefined ? 'AMLHERD_SLOTS' : '--slots',
      message: `${JSON.stringify(slots)} is not a number of slots.`,
      remedy: 'Give a whole number from 1.',
    });
  }
  const isAttended = isatty(0) && isatty(2) && !environment.CI;
  return {
    home,
    owner: readOwner(environment.AMLHERD_OWNER?.trim() || userName(), 'AMLHERD_OWNER'),
    local: flags.local ?? false,
    mounts: flags.datastore,
    isRemote: Boolean(environment.AMLHERD_URL || ((flags.queue || flags.forService) && namesStorage(environment))),
    flagged: { subscriptionId: flags.subscription, resourceGroup: flags.resourceGroup, name: flags.workspace },
    faults: parseFaults(faults ?? ''),
    slots: slots === undefined ? undefined : Number(slots),
    variables: { ...environment, AMLHERD_HOME: home, AMLHERD_FAULTS: faults, AMLHERD_SLOTS: slots },
    person: { prompt: isAttended ? prompt : undefined },
    warn,
  };
}

/** A container's user may have no name. */
function userName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    return undefined;
  }
}
