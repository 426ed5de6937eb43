import { spawnSync } from 'node:child_process';
import { stringify } from 'yaml';

/** A cluster file as an object. `spec` is the cluster's, `runtime` the runtime's, and the rest are the job's keys. */
export function clusterFile(kind, { spec = {}, runtime = {}, type = undefined, ...job } = {}) {
  return {
    kind: 'distributed',
    spec: {
      cluster: { kind, spec: { image: 'example.test/train:1', main: {}, worker: { replicas: 2 }, ...spec } },
      runtime: { type, spec: { entryPoint: 'train.py', ...runtime } },
    },
    ...job,
  };
}

export const clusterYaml = (kind, parts = {}) => stringify(clusterFile(kind, parts));

export const envOf = (variables) => Object.entries(variables).map(([name, value]) => ({ name, value }));

/** Whether a process still runs. One that only waits to be reaped does not. */
export function isRunning(pid) {
  return /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim());
}
