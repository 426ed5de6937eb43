// The parameter JSON of Batch AI's sweeps (https://github.com/Azure/BatchAI), as a matrix.
import { z } from 'zod';
import { isTree, type Tree } from '../../core/base/json.ts';
import { parseAt } from '../document/explain.ts';
import * as f from '../document/fields.ts';
import { origins, placeOf, problemAt, quote } from '../document/places.ts';

const named = { parameterName: f.filledText };
const listed = { ...named, values: z.array(z.unknown(), 'a list') };

const parameter = z.discriminatedUnion(
  'paramType',
  [
    f.exactly({
      paramType: z.literal('NumParam'),
      ...named,
      dataType: f.oneOf('INTEGER', 'REAL'),
      scale: f.oneOf('LINEAR', 'LOG'),
      start: f.number,
      end: f.number,
      ...f.optional({ step: f.positive, numValues: f.whole(1) }),
    }),
    f.exactly({ paramType: z.literal('DiscreteParam'), ...listed }),
    f.exactly({ paramType: z.literal('DictParam'), ...listed }),
    // The storage account's name and key, and the mount, are passed over: a datastore stands for them.
    z.object({
      paramType: z.literal('FileParam'),
      ...named,
      ...f.optional({ datastore: f.filledText, container: f.filledText, directory: f.text, filterStr: f.text }),
    }),
  ],
  { error: ({ code }) => (code === 'invalid_union' ? 'NumParam,DiscreteParam,DictParam,FileParam' : 'a map') },
);

type Parameter = z.output<typeof parameter>;

const document = f.fields({ params: z.array(z.preprocess(f.withoutBlanks, parameter)) });

export const isBatchAiParams = (matrix: unknown): matrix is Tree =>
  isTree(matrix) && Array.isArray(matrix.params) && matrix.params.some((each) => isTree(each) && 'paramType' in each);

export function fromBatchAi(written: Tree, isSampled: boolean): Tree {
  const data = parseAt(written, [], document, written);
  const entries = new Map<string, string>();
  for (const [index, each] of data.params.entries()) {
    const { parameterName } = each;
    const path = ['params', index];
    const refuse = (fault: string, remedy: string): never => {
      const message = `The parameter ${quote(parameterName)} ${fault}.`;
      throw problemAt(written, { path, code: 'invalid_value', message, remedy });
    };
    if (entries.has(parameterName)) refuse('is given twice', 'Remove or rename one.');
    if (each.paramType === 'NumParam' && !isSampled && !spacingOf(each)) {
      refuse('has no values for a grid', 'Give it "numValues", or on a linear scale a "step".');
    }
    if (each.paramType === 'FileParam' && !each.datastore && !each.container) {
      refuse('names no blob container', 'Add "datastore": the name of one in Blob Storage that holds its files.');
    }
    entries.set(parameterName, placeOf(written, path) ?? parameterName);
  }
  const matrix = Object.fromEntries(data.params.map((each) => [each.parameterName, toDimension(each, isSampled)]));
  origins.set(matrix, { place: undefined, ...origins.get(written), entries });
  return matrix;
}

/** Batch AI spaces only a grid, and by a step only a linear one. */
function spacingOf({ scale, step, numValues }: Extract<Parameter, { paramType: 'NumParam' }>): Tree | undefined {
  if (step && scale === 'LINEAR') return { step };
  return numValues ? { count: numValues } : undefined;
}

function toDimension(each: Parameter, isSampled: boolean): unknown {
  switch (each.paramType) {
    case 'DiscreteParam':
    case 'DictParam':
      return each.values;
    case 'FileParam': {
      // A datastore's name cannot hold a hyphen.
      const datastore = each.datastore ?? each.container?.replaceAll('-', '_');
      const files = `azureml://datastores/${datastore}/paths/${each.directory ?? ''}`;
      return { files, ...(each.filterStr && { regex: each.filterStr }) };
    }
    case 'NumParam': {
      const range = { from: each.start, to: each.end, scale: each.scale, integer: each.dataType === 'INTEGER' };
      return { ...range, ...(!isSampled && spacingOf(each)) };
    }
  }
}
