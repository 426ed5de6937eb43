// Runs a small batch in a real workspace, and reports each thing about Azure that amlherd leans on and that no public
// source settles. It spends money, so nothing runs it but `npm run test:live`. See docs/operating/deploying.md.
import { writeFileSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { fileURLToPath } from 'node:url';
import { credentialFor, endpointNamedBy } from '../../../dist/src/azureml/connector.js';
import { Workspace } from '../../../dist/src/azureml/workspace.js';
import { Problem, runBatch } from '../../../dist/src/library/index.js';
import { systemClock } from '../../../dist/src/support/clock.js';
import { ASSUMPTIONS, AWKWARD_VALUE, UNTRIED } from './assumptions.mjs';
import { Evidence } from './evidence.mjs';
import { Untried } from './support.mjs';

const EVIDENCE_FILE = 'amlherd-live-evidence.json';
const IMAGE = 'mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04';

const { AMLHERD_LIVE_COMPUTE: compute, AMLHERD_LIVE_ENVIRONMENT: named } = process.env;
const environment = named || { image: IMAGE };
const where = { experiment_name: 'amlherd-live', compute: compute ? `azureml:${compute}` : undefined };
const command = (text, more) => ({ command: text, environment, ...where, ...more });

/** In the order of `Item` in support.mjs. */
const jobs = [
  command('sh report.sh ${{inputs.value}} ${{inputs.empty}} | tee ${{outputs.out}}/a', {
    outputs: { out: {} },
    code: fileURLToPath(new URL('code', import.meta.url)),
  }),
  command('exit 3'),
  command('sleep 600', { limits: { timeout: 2 } }),
  {
    type: 'pipeline',
    experiment_name: where.experiment_name,
    settings: { default_compute: where.compute ?? 'azureml:serverless' },
    outputs: { out: {} },
    jobs: {
      first: { command: 'echo done > ${{outputs.out}}/a', environment, outputs: { out: { type: 'uri_folder' } } },
      second: {
        command: 'cp ${{inputs.from}}/a ${{outputs.out}}/a',
        identity: { type: 'aml_token' },
        outputs: { out: '${{parent.outputs.out}}' },
        environment,
        inputs: { from: '${{parent.jobs.first.outputs.out}}' },
      },
    },
  },
  command('true', { environment: { image: IMAGE, conda_file: { dependencies: ['python=0.0.1'] } } }),
  command('ls ${{inputs.data}}', {
    inputs: { data: { path: 'azureml://datastores/workspaceblobstore/paths/amlherd/no-such-folder/' } },
  }),
  // Only Docker can publish under `library`, so nobody can put an image of theirs at this name.
  command('true', { environment: { image: 'docker.io/library/amlherd-no-such-image:1' } }),
];

/** The second batch: one item, and a job that reads its output. */
const merging = {
  job: command('echo loss=1 | tee ${{outputs.out}}/a', { outputs: { out: {} } }),
  metric: { name: 'loss', goal: 'minimize', regex: 'loss=(\\d+)' },
  then: command('cat ${{inputs.best}}/a', { inputs: { best: { type: 'uri_folder', path: '${{best.outputs.out}}' } } }),
};

async function check({ claim, needs, test }, facts) {
  try {
    return { result: 'holds', claim, seen: await test(facts) };
  } catch (error) {
    const seen = error.message.replace(/\s+/g, ' ');
    return error instanceof Untried ? { result: 'not tried', claim, seen } : { result: 'FAILS', claim, seen, needs };
  }
}

function report({ result, claim, seen, needs }) {
  const more = needs ? `\n           ${seen}\n           It matters to ${needs}.` : seen ? ` (${seen})` : '';
  console.log(`${result.padEnd(10)} ${claim}${more}`);
  if (needs) process.exitCode = 1;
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
  const settings = { retry: { attempts: 1, interruptions: 0 }, tolerate: '100%', fail_fast: false, deadline: '1h' };
  const onProgress = ({ id, counts, waitingOn = '' }) =>
    console.error(`${id}: ${counts.active} active, ${counts.waiting} waiting. ${waitingOn}`);
  const batch = await runBatch({ name: 'amlherd-live', jobs, rows, ...settings }, { onProgress });

  const merged = await runBatch({ name: 'amlherd-live-then', ...merging, ...settings }, { onProgress });

  const evidence = new Evidence();
  evidence.hide(...Object.values(batch.workspace), compute, named?.split(/[:@]/)[1], hostname(), userInfo().username);
  evidence.hide(batch.id, merged.id, batch.owner);
  const workspace = new Workspace({
    workspace: batch.workspace,
    endpoint: endpointNamedBy(process.env).origin,
    credential: await credentialFor(process.env),
    httpClient: evidence.recording(),
    clock: systemClock,
    random: Math.random,
  });
  const facts = { batch, merged, compute, workspace };
  const findings = [];
  for (const assumption of ASSUMPTIONS) {
    findings.push(await check(assumption, facts));
    report(findings.at(-1));
  }
  for (const claim of UNTRIED) report({ result: 'not tried', claim });

  writeFileSync(
    EVIDENCE_FILE,
    evidence.toText(
      findings,
      batch.items.flatMap(({ attempts }) => attempts),
    ),
  );
  console.error(
    `Azure's replies are in ${EVIDENCE_FILE}, with names and secrets masked. Read it, and please send it to us.`,
  );
  for (const { id } of [batch, merged]) console.error(`To remove its jobs: amlherd delete ${id} --jobs`);
}

await main().catch((error) => {
  if (!(error instanceof Problem)) throw error;
  console.error(`${error.message}\n${error.remedy}`);
  process.exitCode = error.kind === 'unavailable' ? 3 : 2;
});
