import { execFileSync } from 'node:child_process';
import { readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { hashLocalFiles } from '../../src/azureml/assets/upload.ts';
import { readProvenance } from '../../src/settings/provenance.ts';
import { parseBatch } from '../../src/spec/read-batch.ts';
import { bodyOf } from '../spec/support.ts';
import { needsGit } from '../support/git.ts';
import { scratch } from '../support/scratch.ts';
import { JOB, world } from '../support/world.ts';

function repository() {
  const folder = scratch({ 'train.py': '1' });
  const author = ['-c', 'user.name=The Author', '-c', 'user.email=author@example.com', '-c', 'commit.gpgsign=false'];
  const git = (...words) => execFileSync('git', [...author, ...words], { cwd: folder, encoding: 'utf8' }).trim();
  git('init', '-q', '-b', 'feature/fix--x.y');
  git('add', '.');
  git('commit', '-qm', `Train ${'long '.repeat(40)}`);
  git('remote', 'add', 'origin', 'https://user:secret@example.com/team/repo.git');
  return { folder, git };
}

it('reads the branch, commit, author, message and dirty state, and leaves the repository as it was', async (context) => {
  needsGit(context);
  const { folder, git } = repository();
  writeFileSync(join(folder, 'untracked'), '');
  utimesSync(join(folder, 'train.py'), 1, 1);
  const index = readFileSync(join(folder, '.git/index'));
  expect(await readProvenance(folder, {}, 'unnamed')).toEqual({
    experiment: 'feature_fix_x_y',
    tags: { source_author: 'The Author', source_message: `Train ${'long '.repeat(22)}long` },
    properties: {
      'mlflow.source.git.repoURL': 'https://example.com/team/repo.git',
      'mlflow.source.git.branch': 'feature/fix--x.y',
      'mlflow.source.git.commit': git('rev-parse', 'HEAD'),
      'azureml.git.dirty': 'False',
    },
  });
  expect(readFileSync(join(folder, '.git/index'))).toEqual(index);

  writeFileSync(join(folder, 'train.py'), '2');
  git('checkout', '-q', '--detach');
  expect(await readProvenance(folder, {}, 'unnamed')).toMatchObject({
    experiment: 'unnamed',
    properties: { 'azureml.git.dirty': 'True' },
  });
});

it('claims nothing outside a repository', async () => {
  expect(await readProvenance(scratch(), {})).toBeUndefined();
});

it.each([
  ['https://token@example.com/r', 'https://example.com/r'],
  ['https://me:p/a@s#s@example.com/r?access_token=x', 'https://example.com/r'],
  ['git@example.com:team/r.git', 'git@example.com:team/r.git'],
  ['me:pass@example.com:team/r.git', 'example.com:team/r.git'],
])('strips the credentials from %s', async (git_repository, sent) => {
  const { properties } = await readProvenance(scratch(), { git_repository });
  expect(properties).toEqual({ 'mlflow.source.git.repoURL': sent });
});

it('goes out with each job, and a new commit still resumes the batch', async () => {
  const at = (commit) => ({
    job: JOB,
    provenance: { experiment: commit, properties: { commit }, tags: { by: commit } },
  });
  const { start, finish, azure } = world();
  const id = await start(at('one'), { resume: true });
  expect(await start(at('two'), { resume: true })).toBe(id);
  expect(await hashLocalFiles(parseBatch(at('two')))).toBe(await hashLocalFiles(parseBatch(at('one'))));
  await finish(id);
  expect(azure.jobs().map(({ body }) => body)).toMatchObject([
    { experimentName: 'one', properties: { commit: 'one' }, tags: { by: 'one' } },
  ]);
});

it("gives way to the job's own values, and to Azure's limit", () => {
  const properties = Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`p${n}`, 'own']));
  const provenance = { experiment: 'branch', properties: { p1: 'git', more: 'git' } };
  const body = bodyOf({ job: { ...JOB, properties, experiment_name: 'own' }, provenance });
  expect([body.experimentName, body.properties]).toEqual(['own', properties]);
});
