// Runs a small batch in a real workspace, and reports each thing about Azure that amlherd leans on and that no public
// source settles. It spends money, so nothing runs it but `npm run test:live`. See docs/deploying.md.
import { fileURLToPath } from 'node:url';
import { connector } from '../../dist/src/azureml/connector.js';
import { Problem, runBatch } from '../../dist/src/library/index.js';
import { ASSUMPTIONS, AWKWARD_VALUE, UNTRIED } from './assumptions.mjs';

const { AMLHERD_LIVE_COMPUTE: compute, AMLHERD_LIVE_ENVIRONMENT: named } = process.env;
const environment = named || { image: 'mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04' };
const where = { experiment_name: 'amlherd-live', compute: compute ? `azureml:${compute}` : undefined };
const command = (text, more) => ({ command: text, environment, ...where, ...more });

/** In the order of `Item` in assumptions.mjs. */
const jobs = [
  command('sh report.sh ${{inputs.value}} ${{inputs.empty}}', {
    code: fileURLToPath(new URL('code', import.meta.url)),
  }),
  command('exit 3'),
  command('sleep 600', { limits: { timeout: 2 } }),
  {
    type: 'pipeline',
    experiment_name: where.experiment_name,
    settings: { default_compute: where.compute ?? 'azureml:serverless' },
    jobs: {
      first: { command: 'echo done > ${{outputs.out}}/a', environment, outputs: { out: { type: 'uri_folder' } } },
      second: {
        command: 'cat ${{inputs.from}}/a',
        environment,
        inputs: { from: '${{parent.jobs.first.outputs.out}}' },
      },
    },
  },
];

async function check({ claim, needs, test }, facts) {
  try {
    const seen = await test(facts);
    console.log(`holds      ${claim}${seen ? ` (${seen})` : ''}`);
  } catch (error) {
    console.log(
      `FAILS      ${claim}\n           ${error.message.replace(/\s+/g, ' ')}\n           It matters to ${needs}.`,
    );
    process.exitCode = 1;
  }
}

async function main() {
  const missing = ['SUBSCRIPTION_ID', 'RESOURCE_GROUP', 'WORKSPACE'].filter((name) => !process.env[`AMLHERD_${name}`]);
  // A project's settings or the defaults of `az` could name one too, but nobody should pay for this by accident.
  if (missing.length > 0) {
    const remedy = `Set ${missing.map((name) => `AMLHERD_${name}`).join(', ')}.`;
    throw new Problem('invalid', {
      code: 'no_workspace_named',
      message: 'This runs real jobs, in a workspace.',
      remedy,
    });
  }
  const rows = [{ value: AWKWARD_VALUE, empty: '' }];
  const settings = { retry: 1, tolerate: '100%', fail_fast: false, deadline: '1h' };
  const onProgress = ({ id, counts, waitingOn = '' }) =>
    console.error(`${id}: ${counts.active} active, ${counts.waiting} waiting. ${waitingOn}`);
  const batch = await runBatch({ name: 'amlherd-live', jobs, rows, ...settings }, { onProgress });

  const facts = { batch, workspace: await connector(process.env)(batch.workspace) };
  for (const assumption of ASSUMPTIONS) await check(assumption, facts);
  for (const claim of UNTRIED) console.log(`not tried  ${claim}`);
  console.error(`To remove its jobs: amlherd delete ${batch.id} --jobs`);
}

await main().catch((error) => {
  if (!(error instanceof Problem)) throw error;
  console.error(`${error.message}\n${error.remedy}`);
  process.exitCode = error.kind === 'unavailable' ? 3 : 2;
});
