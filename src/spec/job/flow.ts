// A prompt flow, or a run of one, may stand where a component's file does. Azure makes the component from its folder.
import { basename, dirname, extname, isAbsolute, join } from 'node:path';
import { isTree, type Tree } from '../../core/base/json.ts';
import { isLocal } from '../../core/job/file-fields.ts';
import { FLOW } from '../../core/job/job.ts';
import { origins, withOriginOf } from '../document/places.ts';

export const isFlow = ({ $schema }: Tree): boolean => typeof $schema === 'string' && $schema.includes('/promptflow/');

/** The rest of the file is for Azure to read, from the upload. */
const TAKEN = [
  ...['name', 'display_name', 'description', 'tags', 'environment_variables', 'additional_includes'],
  ...['column_mapping', 'variant', 'connections'],
];

/** The component that stands for a flow or a run. `read` takes a path that starts from the document's file. */
export async function flowComponent(document: Tree, read: (path: string) => Promise<Tree>): Promise<Tree> {
  const named = typeof document.flow === 'string' ? document.flow : basename(origins.get(document)?.file ?? '');
  const file = /^\.ya?ml$/i.test(extname(named)) ? named : join(named, 'flow.dag.yaml');
  const includes = document.flow && isLocal(file) ? (await read(file)).additional_includes : undefined;
  const rebase = (path: unknown): unknown =>
    typeof path === 'string' && !isAbsolute(path) ? join(dirname(file), path) : path;
  const component = {
    ...Object.fromEntries(Object.entries(document).filter(([key]) => TAKEN.includes(key))),
    // A run has the `additional_includes` of its flow, which start from the flow's folder.
    ...(includes !== undefined && { additional_includes: [includes ?? []].flat().map(rebase) }),
    ...(isTree(document.azureml) && document.azureml),
    type: FLOW,
    code: dirname(file),
    flow_file_name: basename(file),
  };
  return withOriginOf(document, component);
}
