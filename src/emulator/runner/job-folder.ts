import { constants, copyFileSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, symlinkSync } from 'node:fs';
import { copyFile, rm, rmdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { missingData } from '../model/failures.ts';
import type { Job } from '../model/job.ts';
import { artifactsOf } from '../model/locations.ts';
import { ownerOf, type Service } from '../model/service.ts';
import { type FolderBlobs, move, statOf } from './folder-blobs.ts';
import { JobError } from './job-error.ts';
import { locate, outputUri } from './uris.ts';
import type { SecretSource } from './vault.ts';

/** The folders of a working directory that Azure keeps among a job's artifacts. */
const KEPT = ['outputs', 'logs'];
const SAFE_IN_SHELL = /^[\w./@+-]+$/;

/** A workspace that runs commands, and so has places on disk and an address that they can call. */
export interface RealService extends Service {
  readonly blobs: FolderBlobs;
  readonly workFolder: string;
  /** The variables of this machine that every command gets. */
  readonly inherited: NodeJS.ProcessEnv;
  readonly secrets: SecretSource | undefined;
  endpoint: string;
}

/** A blob, or a folder of them, in the storage of any workspace. */
interface Stored {
  blobs: FolderBlobs;
  blob: string;
}

/** A job's files while it runs: a private copy of its code for each node, and a path for each input and output. */
export class JobFolder {
  readonly #service: RealService;
  readonly #job: Job;
  readonly #folder: string;
  readonly #uploads = new Map<string, string>();
  #links: string | undefined;

  constructor(service: RealService, job: Job) {
    this.#service = service;
    this.#job = job;
    this.#folder = join(service.workFolder, `${job.serial}`);
  }

  artifact(path: string): string {
    return this.#service.blobs.pathOf(`${artifactsOf(this.#job.name)}/${path}`);
  }

  workingDirectory(node: number): string {
    return join(this.#folder, `node-${node}`);
  }

  async prepareNode(node: number, codeId: string | null | undefined): Promise<void> {
    mkdirSync(join(this.workingDirectory(node), 'outputs'), { recursive: true });
    if (codeId) await this.#copy(this.#existing(codeId), this.workingDirectory(node));
  }

  /** What `${{inputs.NAME}}` stands for. */
  async input(name: string): Promise<string> {
    const input = this.#job.body.inputs?.[name];
    if (!input || input.jobInputType === 'literal') return input?.value ?? '';
    if (input.mode === 'Direct') return input.uri;
    const source = this.#existing(input.uri);
    const { blobs, blob } = source;
    const isFile = Boolean(blobs.stat(blob));
    if (!input.mode?.endsWith('Download')) return this.#forShell(blobs.pathOf(blob), isFile);
    const folder = join(this.#folder, `INPUT_${name}`);
    await this.#copy(source, folder);
    return this.#forShell(isFile ? join(folder, basename(blob)) : folder, isFile);
  }

  /** What `${{outputs.NAME}}` stands for. */
  output(name: string): string {
    const { mode, jobOutputType } = this.#job.body.outputs?.[name] ?? {};
    const uri = outputUri(this.#job, name);
    if (mode === 'Direct') return uri;
    const { blobs, blob } = this.#locate(uri);
    const stored = blobs.pathOf(blob);
    const path = mode === 'Upload' ? join(this.#folder, `OUTPUT_${name}`, basename(stored)) : stored;
    if (mode === 'Upload') this.#uploads.set(path, stored);
    const isFile = jobOutputType === 'uri_file';
    mkdirSync(isFile ? dirname(path) : path, { recursive: true });
    return this.#forShell(path, isFile);
  }

  /** Stores what the job is to leave behind. */
  collect(): void {
    const nodes = statOf(this.#folder) ? readdirSync(this.#folder).filter((name) => name.startsWith('node-')) : [];
    for (const node of nodes) for (const kept of KEPT) moveInto(join(this.#folder, node, kept), this.artifact(kept));
    for (const [path, stored] of this.#uploads) moveInto(path, stored);
  }

  /** Removes the job's working folders. What cannot be removed is left, since that is no reason to fail the job. */
  async clear(): Promise<void> {
    const folders = this.#links ? [this.#folder, this.#links] : [this.#folder];
    await Promise.allSettled(folders.map(remove));
  }

  #locate(uri: string): Stored {
    const { account, blob } = locate(this.#service, uri);
    return { blobs: (ownerOf(this.#service, account) ?? this.#service).blobs, blob };
  }

  #existing(uri: string): Stored {
    const stored = this.#locate(uri);
    if (!statOf(stored.blobs.pathOf(stored.blob))) throw new JobError(missingData(uri.split('?')[0] ?? ''));
    return stored;
  }

  /** Copies one blob, or all that is below a folder of them, into `folder`. */
  async #copy({ blobs, blob: source }: Stored, folder: string): Promise<void> {
    const [base, files] = blobs.stat(source) ? [dirname(source), [source]] : [source, blobs.list(`${source}/`)];
    mkdirSync(folder, { recursive: true });
    for (const blob of files) {
      const copy = join(folder, blob.slice(base.length));
      mkdirSync(dirname(copy), { recursive: true });
      await copyFile(blobs.pathOf(blob), copy, constants.COPYFILE_FICLONE);
    }
  }

  /** Paths go into commands unquoted. Azure's folders have plain names, so `My Projects` is reached through a link. */
  #forShell(path: string, isFile: boolean): string {
    const [folder, entry] = isFile ? [dirname(path), basename(path)] : [path, '.'];
    if (SAFE_IN_SHELL.test(folder)) return path;
    this.#links ??= mkdtempSync(join(tmpdir(), 'amlherd-mounts-'));
    const link = join(this.#links, `${readdirSync(this.#links).length}`);
    symlinkSync(folder, link);
    return `${link}/${entry}`;
  }
}

/** A job with no code leaves only empty folders, which take fewer calls to remove by name. */
async function remove(folder: string): Promise<void> {
  try {
    for (const path of ['node-0/outputs', 'node-0', '']) await rmdir(join(folder, path));
  } catch {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Moves a file, or a folder's files, keeping whatever else is at the destination. */
function moveInto(from: string, to: string): void {
  const stats = statOf(from);
  if (stats?.isDirectory() && !lstatSync(from).isSymbolicLink()) {
    for (const name of readdirSync(from)) moveInto(join(from, name), join(to, name));
  } else if (stats?.isFile()) {
    mkdirSync(dirname(to), { recursive: true });
    // A link is copied, since its target is about to be cleared away.
    if (lstatSync(from).isSymbolicLink()) copyFileSync(from, to);
    else move(from, to);
  }
}
