import { expect, it } from 'vitest';
import { inShortForm, readDatastorePath } from '../../../src/core/base/datastore-path.ts';

const LONG = 'azureml://subscriptions/s/resourceGroups/g/workspaces/w';

it.each([
  ['azureml://datastores/lake/paths/a/b/', { datastore: 'lake', path: 'a/b/', blob: 'a/b' }],
  ['azureml://datastores/lake/paths', { datastore: 'lake', path: '', blob: '' }],
  ['azureml://datastores/lake/paths/paths/a', { datastore: 'lake', path: 'paths/a', blob: 'paths/a' }],
  ['azureml://datastores/lake/pathside', { datastore: 'lake', path: 'pathside', blob: 'pathside' }],
  [`${LONG}/datastores/lake/paths/a`, { datastore: 'lake', path: 'a', blob: 'a', site: 's/g/w' }],
  ['azureml://jobs/a/outputs/b/paths/datastores/lake/paths/c', undefined],
])('reads %s', (address, place) => expect(readDatastorePath(address)).toEqual(place));

it('shortens an address at its first datastore, whatever its folders are called', () => {
  const rest = 'datastores/lake/paths/workspaces/x/datastores/other/paths/a/';
  expect(inShortForm(`${LONG}/${rest}`)).toBe(`azureml://${rest}`);
});
