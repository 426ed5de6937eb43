import { isTree, type Tree } from '../../core/base/json.ts';
import { asText, isAbsent } from '../document/scalars.ts';

const PUBLIC_INDEX = 'https://pypi.org/simple';

const listIn = (value: unknown): unknown[] => (isAbsent(value) ? [] : [value].flat().map(asText));

const pipOf = ({ dependencies }: Tree): unknown[] =>
  listIn(dependencies).flatMap((each) => (isTree(each) ? listIn(each.pip) : []));

const withPip = (dependencies: unknown[], pip: unknown[]): unknown[] => [
  ...new Set(dependencies.filter((each) => !isTree(each) || !('pip' in each))),
  ...(pip.length > 0 ? [{ pip: [...new Set(pip)] }] : []),
];

/**
 * One conda file with all the channels and packages of several, in order. Two constraints on one package both stay, for
 * conda or pip to meet or refuse. Of any other key, the first file's wins.
 */
export function combineConda(files: Tree[]): Tree {
  const channels = [...new Set(files.flatMap((file) => listIn(file.channels)))];
  const variables = files.map((file) => file.variables).filter(isTree);
  return {
    ...Object.assign({}, ...files.toReversed()),
    ...(channels.length > 0 && { channels }),
    ...(variables.length > 0 && { variables: Object.assign({}, ...variables.toReversed()) }),
    dependencies: withPip(
      files.flatMap((file) => listIn(file.dependencies)),
      files.flatMap(pipOf),
    ),
  };
}

/** As in InnerEye, the index comes first and the public one second. A file that names its own is left alone. */
export function withPackageIndex(conda: unknown, url: string): unknown {
  const pip = isTree(conda) ? pipOf(conda) : [];
  if (!isTree(conda) || pip.length === 0 || pip.some((line) => /^(-i\b|--index-url)/.test(String(line)))) return conda;
  const indexes = [`--index-url ${url}`, `--extra-index-url ${PUBLIC_INDEX}`];
  return { ...conda, dependencies: withPip(listIn(conda.dependencies), [...indexes, ...pip]) };
}
