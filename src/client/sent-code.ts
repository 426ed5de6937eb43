// A batch holds its code as it was uploaded. Only the machine that sent it knows where the folders are, and notes them.

import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { contentHash, snapshotWith } from '../azureml/assets/snapshot.ts';
import { allJobs, type Batch } from '../core/batch/batch.ts';
import { includesAt, localFileFields, splitAtParams } from '../core/job/file-fields.ts';

interface Folder {
  root: string;
  includes: string[];
}

interface Note {
  file: string;
  folders: (Folder & { hash: string })[];
}

const notePath = (home: string, id: string): string => join(home, 'sent', `${id}.json`);
const hashOf = async ({ root, includes }: Folder): Promise<string> => contentHash(await snapshotWith(root, includes));

/** The note only serves a reminder, so a folder that cannot be written stops nothing. */
export async function noteSentCode(home: string, id: string, file: string, batch: Batch): Promise<void> {
  const fields = localFileFields(allJobs(batch)).filter(({ kind }) => kind === 'code');
  const folders = new Map(fields.map((field) => [splitAtParams(field.local)[0], includesAt(field)]));
  if (folders.size === 0) return;
  try {
    const note: Note = { file: resolve(file), folders: [] };
    for (const [root, includes] of folders)
      note.folders.push({ root, includes, hash: await hashOf({ root, includes }) });
    const path = notePath(home, id);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(join(dirname(path), '.gitignore'), '*\n');
    await writeFile(path, JSON.stringify(note));
  } catch {}
}

/** A code folder that has changed since the batch was sent from here, and the file that names it. */
export async function changedCode(home: string, id: string): Promise<{ folder: string; file: string } | undefined> {
  try {
    const { file, folders }: Note = JSON.parse(await readFile(notePath(home, id), 'utf8'));
    for (const folder of folders) if ((await hashOf(folder)) !== folder.hash) return { folder: folder.root, file };
  } catch {
    // The batch was sent from elsewhere, or its code is no longer here.
  }
  return undefined;
}
