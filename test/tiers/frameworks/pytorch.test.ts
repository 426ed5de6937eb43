import { expect, it } from 'vitest';
import { clusterYaml, envOf } from '../../spec/cluster/support.ts';
import { project } from '../../support/command-line.ts';
import { pathWith } from '../../support/conda.ts';

const PATH = pathWith('python=3.12', 'pytorch-cpu');

const SCRIPT = `
import os, torch, torch.distributed as dist
dist.init_process_group("gloo")
if os.environ["AMLHERD_ATTEMPT"] == "1" and os.environ["OCI__MODE"] == "WORKER":
    os.kill(os.getpid(), 9)
value = torch.tensor([10 ** dist.get_rank() * (dist.get_rank() + 1)])
dist.all_reduce(value)
assert value.item() == 21
print("reduced", value.item(), "across", dist.get_world_size())
dist.destroy_process_group()
`;

it('two processes complete an all-reduce, after an attempt in which one was killed', async () => {
  const env = envOf({ GLOO_SOCKET_IFNAME: process.platform === 'darwin' ? 'lo0' : 'lo' });
  const file = clusterYaml('pytorch', { code: 'src', poll: '1s', spec: { worker: { replicas: 1 } }, runtime: { env } });
  const { json, amlherd, variables } = project({ 'src/train.py': SCRIPT, 'c.yml': file });
  variables.PATH = PATH;
  await json('run', 'c.yml', '--local');

  const [{ attempts }] = await json('results', '@latest');
  expect(attempts.map(({ status }) => status)).toEqual(['Failed', 'Completed']);
  expect(attempts[0].message).toContain('Node worker_0 (rank 1) was killed');
  expect((await amlherd('logs', '@latest', '0')).stdout).toContain('reduced 21 across 2');
});
