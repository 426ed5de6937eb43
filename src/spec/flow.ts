// A prompt flow, or a run of one, may stand where a component's file does. Azure makes the component from its folder.
import { basename, dirname, extname, join } from 'node:path';
import { FLOW } from '../core/job.ts';
import { isTree, type Tree } from '../core/sites.ts';
import { origins } from './places.ts';

export const isFlow = ({ $schema }: Tree): boolean => typeof $schema === 'string' && $schema.includes('/promptflow/');

/** The rest of the file is for Azure to read, from the upload. */
const TAKEN = [
  ...['name', 'display_name', 'description', 'tags', 'environment_variables', 'additional_includes'],
  ...['column_mapping', 'variant', 'connections'],
];

export function flowComponent(document: Tree): Tree {
  const origin = origins.get(document);
  const named = typeof document.flow === 'string' ? document.flow : basename(origin?.file ?? '');
  const file = /^\.ya?ml$/i.test(extname(named)) ? named : join(named, 'flow.dag.yaml');
  const component = {
    ...Object.fromEntries(Object.entries(document).filter(([key]) => TAKEN.includes(key))),
    ...(isTree(document.azureml) && document.azureml),
    type: FLOW,
    code: dirname(file),
    flow_file_name: basename(file),
  };
  if (origin) origins.set(component, origin);
  return component;
}
