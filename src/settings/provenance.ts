import { execFile } from 'node:child_process';
import { redact } from '../core/base/redact.ts';
import { SECOND } from '../core/base/time.ts';
import type { Provenance } from '../core/batch/batch.ts';
import type { Values } from './setting.ts';

/** What git says of a folder. Each field is undefined where git is missing or cannot say. */
interface GitFacts {
  repository: string | undefined;
  branch: string | undefined;
  commit: string | undefined;
  author: string | undefined;
  message: string | undefined;
  isDirty: boolean | undefined;
}

const MAX_MESSAGE_LENGTH = 120;
const MAX_VALUE_LENGTH = 1000;

/**
 * Where the files in `folder` came from. The properties are those that azure-ai-ml sets and Studio shows. It has none
 * for the author and the message, which go in InnerEye's tags. With `unnamed`, the experiment is named after the
 * branch, or else `unnamed` itself.
 */
export async function readProvenance(
  folder: string,
  values: Values,
  unnamed?: string,
): Promise<Provenance | undefined> {
  const git = await readGit(folder);
  const { git_branch: branch = git.branch, git_dirty: isDirty = git.isDirty } = values;
  const { git_repository: repository = git.repository, git_message: message = git.message } = values;
  const properties = filled({
    'mlflow.source.git.repoURL': repository && withoutCredentials(repository),
    'mlflow.source.git.branch': branch,
    'mlflow.source.git.commit': values.git_commit ?? git.commit,
    'azureml.git.dirty': isDirty === undefined ? undefined : isDirty ? 'True' : 'False',
    'azureml.git.build_id': values.build_id,
    'azureml.git.build_uri': values.build_uri,
  });
  const tags = filled({
    source_author: values.git_author ?? git.author,
    source_message: message && [...redact(message)].slice(0, MAX_MESSAGE_LENGTH).join('').trim(),
    ...values.tags,
  });
  const experiment = unnamed && (toExperimentName(branch ?? '') || toExperimentName(unnamed));
  const provenance = { ...(experiment && { experiment }), ...(tags && { tags }), ...(properties && { properties }) };
  return Object.keys(provenance).length > 0 ? provenance : undefined;
}

/** InnerEye's rule, so that its experiments go on under their names, held to what Azure accepts. */
export const toExperimentName = (text: string): string =>
  text
    .replace(/[\W_]+/g, '_')
    .replace(/^_/, '')
    .slice(0, 255);

/** A token may stand in place of the user, and a password may hold any character, so all before the last `@` goes. */
const withoutCredentials = (address: string): string =>
  address.replace(/^([a-z][\w+.-]*:\/\/|(?!git@[^@]*$)).*@/is, '$1').replace(/[?#].*/s, '');

function filled(record: Record<string, string | undefined>): Record<string, string> | undefined {
  const entries = Object.entries(record).flatMap(([key, value]) =>
    value ? [[key, value.slice(0, MAX_VALUE_LENGTH)]] : [],
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

async function readGit(folder: string): Promise<GitFacts> {
  const [last, branch, remotes, changes] = await Promise.all([
    git(folder, 'log', '-1', '--no-show-signature', '--format=%H%n%an%n%B'),
    git(folder, 'symbolic-ref', '--short', '--quiet', 'HEAD'),
    git(folder, 'config', '--local', '--get-regexp', '^remote\\..*\\.url$'),
    git(folder, 'status', '--porcelain', '--untracked-files=no'),
  ]);
  const [commit, author, ...lines] = last?.split('\n') ?? [];
  const [, repository] = /^remote\.origin\.url (.*)/m.exec(remotes ?? '') ?? / (.*)/.exec(remotes ?? '') ?? [];
  return {
    repository,
    branch,
    commit,
    author,
    message: lines.join('\n'),
    isDirty: changes === undefined ? undefined : changes !== '',
  };
}

/** Left to itself, `git status` rewrites the index, and so changes the hash of code that takes in `.git`. */
function git(cwd: string, ...words: string[]): Promise<string | undefined> {
  const options = { cwd, timeout: 10 * SECOND, windowsHide: true };
  return new Promise((resolve) => {
    execFile('git', ['--no-optional-locks', '-c', 'core.fsmonitor=false', ...words], options, (error, output) =>
      resolve(error ? undefined : output.trim()),
    );
  });
}
