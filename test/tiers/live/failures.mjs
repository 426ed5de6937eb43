// What Azure says when a job, or a request, goes wrong.
import assert from 'node:assert/strict';
import { DataPlanes } from '../../../dist/src/azureml/transport/data-planes.js';
import { attemptOf, Item, Untried } from './support.mjs';

async function runOf({ workspace: { connection } }, job, part = '') {
  const send = (call) => connection.call(call);
  const reply = await new DataPlanes(connection).send('history', { url: `/runs/${job}${part}` }, send);
  assert.equal(reply.kind, 'accepted', reply.message);
  return reply.body;
}

/** Run History's words for the item's failure, and the names of its logs. */
async function failureOf(facts, item) {
  const attempt = attemptOf(facts, item);
  if (attempt.status === 'Completed') throw new Untried('the job succeeded, as it does where no image is used');
  assert.ok(attempt.job, `No job was made: ${attempt.message}`);
  const { error, logFiles } = await runOf(facts, attempt.job, '/details');
  return { words: JSON.stringify(error), logs: Object.keys(logFiles ?? {}).join(' ') };
}

export const FAILURES = [
  {
    claim: 'A job that does not exist gets a 404 in JSON, with the code JobNotFound',
    needs: "telling Azure's answer from a gateway's",
    async test({ batch, workspace }) {
      const { kind, status, codes, message } = await workspace.connection.send({ url: `/jobs/${batch.id}-none` });
      assert.deepEqual([kind, status], ['refused', 404], message);
      assert.ok(codes.includes('JobNotFound'), `Its codes are ${codes}`);
    },
  },
  {
    claim: "A command's own failure speaks of the user's process, and gives its status",
    needs: "telling the program's failures from those of Azure's set-up",
    test: async (facts) =>
      assert.match((await failureOf(facts, Item.exits)).words, /(User process|User program|Submitted script).*\b3\b/i),
  },
  {
    claim: 'A run has a cancelationReason, and its details have none',
    needs: 'retrying a job that Azure canceled on preemption',
    async test(facts) {
      const { job } = attemptOf(facts, Item.overruns);
      assert.ok('cancelationReason' in (await runOf(facts, job)), 'The run has none');
      assert.ok(!('cancelationReason' in (await runOf(facts, job, '/details'))), 'The details have one');
    },
  },
  {
    claim: 'A failed image build names its build log, which is among the listed logs',
    needs: 'paying once for a broken conda file',
    async test(facts) {
      const { words, logs } = await failureOf(facts, Item.brokenConda);
      assert.match(words, /image_build_log/);
      assert.match(logs, /image_build_log/);
    },
  },
  {
    claim: 'A failed mount leaves data-capability.log among the listed logs',
    needs: 'naming the data that is missing',
    test: async (facts) => assert.match((await failureOf(facts, Item.missingData)).logs, /data-capability\.log/),
  },
  {
    claim: "A registry's refusal reads as a failed pull, with words about authentication",
    needs: 'paying once for an image that cannot be pulled',
    async test(facts) {
      const { words } = await failureOf(facts, Item.refusedImage);
      assert.match(words, /pull/i);
      assert.match(words, /unauthori[sz]ed|authenticat|denied/i);
    },
  },
];
