// A cluster becomes one command job on several nodes, which Azure starts, fails and cancels as one. Nothing after this
// point knows that it is a cluster.
import { join, split } from 'shlex';
import type { Params } from '../../base/params.ts';
import { fillParams } from '../fill.ts';
import type { ClusterJob, CommandJob, InlineEnvironment } from '../job.ts';
import { countNodes, describeCluster } from './cluster.ts';
import { type Arguments, asDistributed } from './document.ts';
import { FRAMEWORKS } from './frameworks/index.ts';
import { launcher } from './launcher.ts';

/**
 * The launcher travels in a variable, so it needs no upload and leaves the job's code as it is. In base64, no line
 * break or `${{` in it can be misread on the way. `-I` keeps the job's own modules from shadowing Python's.
 */
const LAUNCH = `python3 -I -c 'import base64,os;exec(base64.b64decode(os.environ["AMLHERD_LAUNCHER"]))'`;

export function compileCluster(template: ClusterJob, params: Params): CommandJob {
  // The command is written first and filled in after, so that its parameters are placed as in any other command.
  const { kind, apiVersion, spec, ...job } = fillParams({ ...template, command: commandOf(template) }, params);
  const cluster = describeCluster({ ...job, spec });
  const framework = FRAMEWORKS[cluster.framework];
  return {
    ...job,
    type: 'command',
    display_name: job.display_name ?? job.name ?? cluster.name,
    environment: job.environment ?? environmentOf(cluster.image ?? ''),
    resources: { ...job.resources, instance_count: countNodes(cluster) },
    distribution: framework.distribution(cluster),
    environment_variables: {
      ...job.environment_variables,
      ...cluster.env,
      AMLHERD_ROLES: JSON.stringify(Object.values(cluster.roles)).replaceAll('$', '\\u0024'),
      AMLHERD_LAUNCHER: btoa(launcher(framework.python)),
    },
  };
}

/** The entry script's arguments are in the command, since only there does Azure place inputs and outputs. */
function commandOf({ spec }: ClusterJob): string {
  const { entryPoint, args, kwargs } = asDistributed(spec).runtime.spec;
  const words = (given: Arguments = []): string[] => (typeof given === 'string' ? split(given) : given);
  return `${LAUNCH} ${join([entryPoint, ...words(args), ...words(kwargs)])}`;
}

/** To ADS, `@name` is the image that it last built under that name. Here it is the workspace's environment. */
function environmentOf(image: string): string | InlineEnvironment {
  if (image.startsWith('@')) return `azureml:${image.slice(1)}@latest`;
  return image.startsWith('azureml:') ? image : { image };
}
