import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { planBatch } from '../../../src/batches/intake/plan.ts';
import { mapValues } from '../../../src/core/base/objects.ts';
import { readBatch } from '../../../src/spec/read-batch.ts';
import { describeOutside, outside } from '../../support/outside-files.ts';
import { schemaErrors } from '../azure-schema.ts';

const CORPUS = outside('corpus/cluster');

const namesIn = (folder) =>
  (existsSync(CORPUS) ? readdirSync(`${CORPUS}/${folder}`) : []).flatMap(
    (file) => /^(.*)\.yaml$/.exec(file)?.[1] ?? [],
  );

async function read(name) {
  const batch = await readBatch(`${CORPUS}/${name}.yaml`, { onUnrunnable: () => {} });
  const [planned] = planBatch(batch, { workspacePath: 'WS' }).items;
  return { batch, ...planned, ads: JSON.parse(readFileSync(`${CORPUS}/${name}.expected.json`, 'utf8')) };
}

// Where ADS's output holds a defect, these rules say what we give instead. There are no other exceptions.

/** 1. Python's spellings do not leak. ADS's nodes take any text for true, so nothing and false are both empty. */
const PYTHON = new Map([
  ['None', ''],
  [null, ''],
  [false, ''],
  ['True', 'true'],
]);
const withoutPython = (env) => mapValues(env, (value) => PYTHON.get(value) ?? [value].flat().join(' '));

/** 2. A cluster without a name takes the infrastructure's `displayName`. */
const nameOf = ({ name, infrastructure }) => name ?? infrastructure.spec.displayName;

/** 3. In the older form a variable is set once, and the computed value wins. 4. Its `kwargs` are read. */
const olderVariables = ({ environmentVariables, kwargs = null }) => ({
  ...Object.fromEntries(environmentVariables.map(({ name, value }) => [name, value])),
  OCI__ENTRY_SCRIPT_KWARGS: kwargs,
});

describeOutside("ADS's own cluster files", () => {
  it('are all here', () => {
    expect([namesIn('.').length >= 19, namesIn('framework-spec').length >= 2]).toEqual([true, true]);
  });

  it.each(namesIn('.'))('%s gives the definition and the runs that ADS gives', async (name) => {
    const { batch, cluster, job, ads } = await read(name);
    const { job_def_info: definition, job_run_info: runs } = ads;
    expect(batch.jobs[0].spec.infrastructure).toEqual(definition.infrastructure);
    expect([cluster.name, cluster.image]).toEqual([nameOf(definition), definition.image]);
    expect(cluster.env).toEqual(withoutPython(definition.envVars));
    expect({ worker: {}, ps: {}, ...mapValues(cluster.roles, ({ name, env }) => ({ name, envVars: env })) }).toEqual(
      runs,
    );

    const { OCI__WORKER_COUNT, OCI__PS_COUNT = 0 } = definition.envVars;
    expect(job.resources.instanceCount).toBe(1 + Number(OCI__WORKER_COUNT) + Number(OCI__PS_COUNT));
    expect(job.environmentVariables).toMatchObject(cluster.env);
    // Only preview versions of the API know Ray.
    if (cluster.framework !== 'ray') expect(schemaErrors('CommandJob', job)).toEqual([]);
  });

  it.each(namesIn('framework-spec'))('%s, in the older form, gives the variables that ADS gives', async (name) => {
    const { cluster, ads } = await read(`framework-spec/${name}`);
    expect(cluster.env).toEqual(withoutPython(olderVariables(ads.spec.Runtime.spec)));
  });

  it('reads the file that crashes ADS', async () => {
    const { cluster } = await read('upstream-crashes/dask-empty-start-options');
    expect(cluster.env).toMatchObject({ OCI__START_ARGS: '', death_timeout: '4' });
    expect(cluster.roles.main.env).toEqual({ death_timeout: '5', OCI__MODE: 'MAIN' });
    expect(cluster.roles.worker.env.OCI__START_ARGS).toBe('--worker-port 8700:8800 --nanny-port 3000:3100');
  });
});
