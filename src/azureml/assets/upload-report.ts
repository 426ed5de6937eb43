import { readFile } from 'node:fs/promises';
import { allJobs, type Batch } from '../../core/batch/batch.ts';
import { includesAt, localFileFields, splitAtParams } from '../../core/job/file-fields.ts';
import { type SnapshotFile, takeSnapshot, unreadable } from './snapshot.ts';

export interface UploadReport {
  /** The local folder or file that would be uploaded. */
  path: string;
  files: number;
  bytes: number;
  /** `.amlignore` or `.gitignore`, if one applied. */
  ignoreFile: string | null;
  largest: { path: string; bytes: number }[];
  /** Files that look as if they hold a secret. Everyone who can read the workspace could read them. */
  secrets: string[];
}

const LARGEST_SHOWN = 5;
const SECRET_NAME =
  /(^|\/)(\.env(\.(?!example|sample|template)\w+)?|\.netrc|\.pypirc|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)|local\.settings\.json|InnerEyeTestVariables\.txt|[^/]*(private_?settings|credentials|secrets)\.(ya?ml|json)|[^/]+\.(pfx|p12))$/i;
const SECRET_TEXT =
  /-----BEGIN [A-Z ]*PRIVATE KEY-----|AccountKey=[\w+/]{40}|[?&]sig=[\w%+/]{30}|\b(ghp_|hf_|AKIA)[A-Za-z0-9]{16}|_authToken=\w/;
/** Only small files are searched, and only so many, to keep a plan quick. */
const MAX_SEARCHED = { bytes: 100_000, files: 2000 };

/** What `uploadLocalFiles` would send, for a plan to show. It contacts nothing. */
export async function reportUploads(batch: Batch): Promise<UploadReport[]> {
  const reports: UploadReport[] = [];
  const paths = localFileFields(allJobs(batch)).flatMap((field) => [
    splitAtParams(field.local)[0],
    ...includesAt(field),
  ]);
  for (const path of new Set(paths)) {
    const { files, ignoreFile = null } = await takeSnapshot(path);
    const largest = files.toSorted((a, b) => b.size - a.size).slice(0, LARGEST_SHOWN);
    reports.push({
      path,
      files: files.length,
      bytes: files.reduce((total, { size }) => total + size, 0),
      ignoreFile,
      largest: largest.map((file) => ({ path: file.path, bytes: file.size })),
      secrets: await likelySecrets(files),
    });
  }
  return reports;
}

async function likelySecrets(files: SnapshotFile[]): Promise<string[]> {
  const found = new Set(files.filter(({ path }) => SECRET_NAME.test(path)));
  const searched = files.filter(({ path, size }) => size <= MAX_SEARCHED.bytes && !path.startsWith('.git/objects/'));
  for (const file of searched.slice(0, MAX_SEARCHED.files)) {
    if (SECRET_TEXT.test(await readFile(file.source, 'latin1').catch(unreadable(file.source)))) found.add(file);
  }
  return [...found].map(({ path }) => path).sort();
}
