// The parameter JSON of Batch AI's sweeps (https://github.com/Azure/BatchAI), as a matrix.
import { z } from 'zod';
import { isTree, type Tree } from '../core/sites.ts';
import { explain } from './explain.ts';
import * as f from './fields.ts';
import { origins, placeOf, problemAt, quote } from './places.ts';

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
      datastore: z.string('the name of the datastore that holds this container'),
      ...f.optional({ directory: f.text, filterStr: f.text }),
    }),
  ],
  { error: ({ code }) => (code === 'invalid_union' ? 'NumParam,DiscreteParam,DictParam,FileParam' : 'a map') },
);

const document = f.fields({ params: z.array(z.preprocess(f.withoutBlanks, parameter)) });

export const isBatchAiParams = (matrix: unknown): matrix is Tree =>
  isTree(matrix) && Array.isArray(matrix.params) && matrix.params.some((each) => isTree(each) && 'paramType' in each);

export function fromBatchAi(written: Tree, isSampled: boolean): Tree {
  const { data, error } = document.safeParse(written);
  if (error) throw problemAt(written, explain(error.issues, written));
  const entries = new Map<string, string>();
  for (const [index, { parameterName }] of data.params.entries()) {
    const path = ['params', index];
    if (entries.has(parameterName)) {
      const message = `The parameter ${quote(parameterName)} is given twice.`;
      throw problemAt(written, { path, code: 'invalid_value', message, remedy: 'Remove or rename one.' });
    }
    entries.set(parameterName, placeOf(written, path) ?? parameterName);
  }
  const matrix = Object.fromEntries(data.params.map((each) => [each.parameterName, toDimension(each, isSampled)]));
  origins.set(matrix, { place: undefined, ...origins.get(written), entries });
  return matrix;
}

function toDimension(each: z.output<typeof parameter>, isSampled: boolean): unknown {
  switch (each.paramType) {
    case 'DiscreteParam':
    case 'DictParam':
      return each.values;
    case 'FileParam': {
      const files = `azureml://datastores/${each.datastore}/paths/${each.directory ?? ''}`;
      return { files, ...(each.filterStr && { regex: each.filterStr }) };
    }
    case 'NumParam': {
      const { start: from, end: to, step, numValues: count } = each;
      const scale = each.scale.toLowerCase();
      // Batch AI spaces only a grid, and a step only a linear one.
      const spacing = step && scale === 'linear' ? { step } : count && { count };
      return { from, to, scale, integer: each.dataType === 'INTEGER', ...(!isSampled && spacing) };
    }
  }
}
