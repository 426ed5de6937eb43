import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { unsupported } from '../model/failures.ts';
import type { CommandBody } from '../model/job-body.ts';
import { MAIN_LOG } from '../model/locations.ts';
import { JobError } from './job-error.ts';

const HOST = '127.0.0.1';
const MAX_PROCESSES = 64;

/** One of the copies of a job's command. */
export interface JobProcess {
  node: number;
  log: string;
  variables: Record<string, string>;
  /** A parameter server never exits, so the job does not wait for it. */
  isServer: boolean;
}

/** Ports given to live jobs, which may not have bound them yet. */
const promised = new Set<number>();

async function freePort(): Promise<number> {
  const server = createServer().listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const isNew = !promised.has(port);
  promised.add(port);
  await once(server.close(), 'close');
  return isNew ? port : freePort();
}

/** Lays a job out as processes on loopback, with ports that are its own until `work` ends. */
export async function withProcesses<T>(body: CommandBody, work: (processes: JobProcess[]) => Promise<T>): Promise<T> {
  const shape = shapeOf(body);
  if (shape.size > MAX_PROCESSES) {
    throw new JobError(
      unsupported(`The job has ${shape.size} processes. The local workspace runs at most ${MAX_PROCESSES}.`),
    );
  }
  const portCount = shape.framework === 'TensorFlow' ? shape.size : shape.framework ? 1 : 0;
  const ports = await Promise.all(Array.from({ length: portCount }, freePort));
  try {
    return await work(Array.from({ length: shape.size }, (_, rank) => processAt(rank, shape, ports)));
  } finally {
    for (const port of ports) promised.delete(port);
  }
}

interface Shape {
  framework: NonNullable<CommandBody['distribution']>['distributionType'] | undefined;
  nodes: number;
  perNode: number;
  workers: number;
  size: number;
}

function shapeOf({ resources, distribution }: CommandBody): Shape {
  const framework = distribution?.distributionType;
  // Azure runs a Ray job's command on the head node alone.
  const nodes = framework === 'Ray' ? 1 : (resources?.instanceCount ?? 1);
  if (framework === 'TensorFlow') {
    const workers = distribution?.workerCount ?? nodes;
    return { framework, nodes, perNode: 1, workers, size: workers + (distribution?.parameterServerCount ?? 0) };
  }
  const perNode = distribution?.processCountPerInstance ?? 1;
  return { framework, nodes, perNode, workers: nodes * perNode, size: nodes * perNode };
}

function processAt(rank: number, shape: Shape, ports: number[]): JobProcess {
  const node = Math.floor(rank / shape.perNode) % shape.nodes;
  const variables = {
    AZUREML_CR_NODE_RANK: node,
    AZUREML_PROCESS_NAME: `rank_${rank}`,
    ...frameworkVariables(rank, node, shape, ports),
  };
  return {
    node,
    log: shape.size > 1 ? `user_logs/std_log_process_${rank}.txt` : MAIN_LOG,
    variables: Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, `${value}`])),
    isServer: rank >= shape.workers,
  };
}

/**
 * The variables that a framework's process gets, from `articles/machine-learning/how-to-train-distributed-gpu` in
 * MicrosoftDocs/azure-ai-docs.
 */
function frameworkVariables(
  rank: number,
  node: number,
  { framework, perNode, workers, size }: Shape,
  ports: number[],
): object {
  switch (framework) {
    case 'PyTorch':
      return {
        MASTER_ADDR: HOST,
        MASTER_PORT: ports[0],
        WORLD_SIZE: size,
        NODE_RANK: node,
        RANK: rank,
        LOCAL_RANK: rank % perNode,
      };
    case 'Mpi':
      return {
        OMPI_COMM_WORLD_RANK: rank,
        OMPI_COMM_WORLD_SIZE: size,
        OMPI_COMM_WORLD_LOCAL_RANK: rank % perNode,
        OMPI_COMM_WORLD_LOCAL_SIZE: perNode,
        AZ_BATCH_MASTER_NODE: `${HOST}:${ports[0]}`,
        AZ_BATCHAI_MPI_MASTER_NODE: HOST,
      };
    case 'TensorFlow': {
      const hosts = ports.map((port) => `${HOST}:${port}`);
      const cluster = { worker: hosts.slice(0, workers), ps: size > workers ? hosts.slice(workers) : undefined };
      const task = rank < workers ? { type: 'worker', index: rank } : { type: 'ps', index: rank - workers };
      return { TF_CONFIG: JSON.stringify({ cluster, task, environment: 'cloud' }) };
    }
    case 'Ray':
    case undefined:
      return {};
  }
}
