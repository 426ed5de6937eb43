// The parts of a batch's space that are on this machine: a rows file, a file of parameters, and folders.
import { readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isTree, type Tree } from '../../core/base/json.ts';
import { isLocal } from '../../core/job/file-fields.ts';
import { dimensionsOf } from '../../core/space/space.ts';
import { parseAt } from '../document/explain.ts';
import { origins, type Path, placeOf, problemAt, quote, type Warn } from '../document/places.ts';
import { asText, asValue } from '../document/scalars.ts';
import { load, locate, refuseReference } from '../job/local-files.ts';
import { mostRows } from '../rows/limit.ts';
import { readRows, warnOfDoubt } from '../rows/read-rows.ts';
import { fromBatchAi, isBatchAiParams } from './batch-ai.ts';
import { chooseFiles } from './file-filter.ts';
import { filesSchema, localRowsSchema } from './space-schema.ts';

function rowsFileOf({ rows }: Tree): Tree | undefined {
  const named = typeof rows === 'string' ? { file: rows } : isTree(rows) && 'file' in rows ? rows : undefined;
  return named && isLocal(String(asText(named.file))) ? named : undefined;
}

function foldersOf({ matrix }: Tree): { holder: Tree; name: string; path: Path; folder: string }[] {
  return dimensionsOf<unknown>(matrix as Tree | Tree[]).flatMap(({ name, dimension, path }) => {
    const folder = isTree(dimension) && asText(dimension.files);
    const holder = (Array.isArray(matrix) ? matrix[Number(path[1])] : matrix) as Tree;
    return typeof folder === 'string' && isLocal(folder) ? [{ holder, name, path, folder }] : [];
  });
}

/** Batch AI's JSON may be the matrix. */
export function convertMatrix(batch: Tree): void {
  const method = isTree(batch.search) ? batch.search.method : batch.search;
  if (isBatchAiParams(batch.matrix)) batch.matrix = fromBatchAi(batch.matrix, (method ?? 'grid') !== 'grid');
}

export async function inlineMatrix(batch: Tree): Promise<void> {
  if (typeof batch.matrix === 'string') batch.matrix = await load(batch, ['matrix'], batch.matrix);
}

/** Replaces a rows file with its rows, and each folder with the paths of its files. */
export async function inlineSpace(batch: Tree, warn: Warn): Promise<void> {
  const written = rowsFileOf(batch);
  if (written) {
    const { file, paths_from, ...options } = parseAt(batch, ['rows'], localRowsSchema, written);
    const mayBeEmpty = asValue(batch.allow_empty) === true;
    const [path, place] = [locate(batch, ['rows'], file), placeOf(batch, ['rows'])];
    const rows = await readRows(
      path,
      { ...options, mayBeEmpty, most: mostRows(batch), onDoubt: warnOfDoubt(path, warn) },
      batch.jobs,
      place,
    );
    const folder = paths_from === undefined ? dirname(path) : locate(batch, ['rows'], paths_from);
    origins.set(rows, { folder, place, entries: new Map() });
    batch.rows = rows;
  }
  for (const { holder: matrix, name, path, folder } of foldersOf(batch)) {
    const [files, place] = [parseAt(batch, path, filesSchema, matrix[name]), placeOf(batch, path)];
    matrix[name] = await chooseFiles(files, walk(locate(batch, path, folder)), place).catch((error) => {
      if (!error.syscall) throw error;
      const message = `The folder ${quote(error.path, 300)} cannot be listed (${error.code}).`;
      const remedy = 'Check the path, which starts from the file that names it.';
      throw problemAt(batch, { path, code: 'unreadable_file', message, remedy });
    });
    // The parameter's values are paths, which start from the folder.
    origins.set(Object(matrix[name]), { folder: locate(batch, path, folder), place, entries: new Map() });
  }
}

/** Follows links to files, but not to folders, which could lead in a circle. */
async function* walk(root: string, prefix = ''): AsyncGenerator<string> {
  for (const entry of await readdir(join(root, prefix), { withFileTypes: true })) {
    const path = prefix + entry.name;
    const target = entry.isSymbolicLink() ? await stat(join(root, path)).catch(() => undefined) : entry;
    if (target?.isFile()) yield path;
    else if (entry.isDirectory() && !entry.name.startsWith('.')) yield* walk(root, `${path}/`);
  }
}

export function refuseLocalSpace(batch: Tree): void {
  const rows = rowsFileOf(batch);
  if (rows) refuseReference(batch, ['rows'], String(asText(rows.file)));
  if (typeof batch.matrix === 'string') refuseReference(batch, ['matrix'], batch.matrix);
  for (const { path, folder } of foldersOf(batch)) refuseReference(batch, path, folder);
}
