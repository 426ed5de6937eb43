// The workspaces beside the first are kept inside its folder, each laid out like it.

import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import { FIRST, type Identity } from '../model/identity.ts';

const OTHERS = 'others';
const ID_FILE = 'id.json';

/** The folder of the workspace that has this storage account. `home` is the first one's. */
export const folderOfAccount = (home: string, account: string): string =>
  account === FIRST.account ? home : join(home, OTHERS, account);

/** Says in a workspace's folder whose it is, so that its queued jobs are found when `home` is next opened. */
export function noteOther(home: string, { id, account }: Identity): void {
  if (account === FIRST.account) return;
  const file = join(folderOfAccount(home, account), ID_FILE);
  writeFileSync(`${file}.new`, JSON.stringify(id));
  renameSync(`${file}.new`, file);
}

export function othersIn(home: string): WorkspaceId[] {
  const folder = join(home, OTHERS);
  const files = existsSync(folder) ? readdirSync(folder).map((account) => join(folder, account, ID_FILE)) : [];
  return files.filter((file) => existsSync(file)).map((file) => JSON.parse(readFileSync(file, 'utf8')));
}
