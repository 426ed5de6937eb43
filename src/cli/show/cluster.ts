import { type Cluster, countNodes } from '../../core/job/cluster/cluster.ts';
import { clean } from '../../support/printable.ts';
import { showValue } from './item.ts';
import { indent, paint, plural } from './text.ts';

const variableLines = (env: Record<string, string>): string[] =>
  indent(Object.entries(env).map(([name, value]) => `${clean(name)}=${showValue(value)}`));

/** The definition that all nodes share, and then each role's run. */
export function clusterLines(cluster: Cluster): string[] {
  const { name, framework, image, env, roles } = cluster;
  const facts = [name, plural(countNodes(cluster), 'node'), image].filter(Boolean).join(', ');
  return [
    `${paint('bold', `${framework} cluster`)}  ${clean(facts)}`,
    ...variableLines(env),
    ...Object.entries(roles).flatMap(([kind, role]) => [
      `${paint('bold', kind)}  ${clean(role.name)}, ${plural(role.replicas, 'node')}`,
      ...variableLines(role.env),
    ]),
  ];
}
