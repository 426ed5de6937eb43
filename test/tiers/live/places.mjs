// Where outputs go, and what can be learnt of the workspace before anything is spent.
import assert from 'node:assert/strict';
import { checkHistory, checkMlflow } from '../../../dist/src/azureml/checks/access.js';
import { checkCompute } from '../../../dist/src/azureml/checks/lookups.js';
import { fitsQuota } from '../../../dist/src/azureml/checks/preflight.js';
import { OutputFinder } from '../../../dist/src/azureml/results/output-places.js';
import { Item, Untried } from './support.mjs';

/** Asks where an item's output went, and gives the path within its datastore. */
async function placeOf({ batch, workspace }, number) {
  const uri = await new OutputFinder(workspace.connection).find(batch.items[number].outputs.out ?? 'nowhere');
  assert.match(uri, /^azureml:\/\/datastores\/\w+\/paths\//);
  return uri.replace(/^.*?\/paths\//, '');
}

export const PLACES = [
  {
    claim: 'An output goes to the datastore path that it is given, where a later job can read it',
    needs: '`then`',
    test: ({ merged: { state, reason, then } }) => assert.equal(state, 'succeeded', reason ?? then.message),
  },
  {
    claim: "Run History and the data service place a job's output that has no path",
    needs: '`download`, and `then` after jobs that were adopted or reused',
    test: (facts) => placeOf(facts, Item.reports),
  },
  {
    claim: "They place a pipeline's output too",
    needs: 'the same, for pipelines',
    test: (facts) => placeOf(facts, Item.pipeline),
  },
  {
    claim: 'Run History and MLflow say of an unknown job that it is missing',
    needs: '`doctor`',
    test: async ({ workspace }) =>
      assert.deepEqual([await checkHistory(workspace), await checkMlflow(workspace)], [true, true]),
  },
  {
    claim: "The quota's rows can be matched to a size's family, and leave room for a job that has run",
    needs: 'refusing only a job that could never start',
    async test({ compute, workspace: { connection } }) {
      if (!compute) throw new Untried('AMLHERD_LIVE_COMPUTE names no cluster');
      const isShown = await fitsQuota(connection, [(await checkCompute(connection, compute, 1)) ?? { nodes: 1 }]);
      if (!isShown) throw new Untried("no row was shown for the cluster's family; the saved replies say why");
    },
  },
];
