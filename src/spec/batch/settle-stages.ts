// Settles a batch's stages, each after those that it needs, since it may take its parameters from them.

import { isTree, type Tree } from '../../core/base/json.ts';
import { own } from '../../core/base/objects.ts';
import type { Batch, Stage, StageRows } from '../../core/batch/batch.ts';
import { ancestorsOf } from '../../core/batch/stage-references.ts';
import { exampleRows, INHERITED } from '../../core/batch/stages.ts';
import { parseAt } from '../document/explain.ts';
import * as f from '../document/fields.ts';
import { type Path, problemAt, quote, withOriginOf, wrong } from '../document/places.ts';
import { suggest } from '../document/suggest.ts';
import { writtenStages } from './stage-form.ts';
import { nameAsParams } from './then-checks.ts';

export const stageShape = f.optional({ needs: f.listOf(f.filledText), when: f.filledText });
const ownKeys = f.fields(stageShape);
const stageRows = f.fields({ stage: f.filledText, top: f.whole(1).optional() });

/** What each batch's stages were settled from, so that what only the workspace finds wrong can be given its line. */
export const writtenFormOf = new WeakMap<object, Tree>();

/** `settle` settles one stage as a batch. */
export function settleStages(written: Tree, top: Batch, settle: (stage: Tree) => Batch): Batch {
  const trees = new Map(writtenStages(written));
  const names = [...trees.keys()];
  const graph = new Map(
    [...trees].map(([name, { needs, when }], at) => {
      const parsed = parseAt(written, ['stages', name], ownKeys, { needs, when });
      return [name, { ...parsed, needs: [...new Set(parsed.needs ?? names.slice(Math.max(0, at - 1), at))] }];
    }),
  );
  const ancestors = (name: string): string[] => ancestorsOf((each) => graph.get(each)?.needs, name);
  for (const name of names) checkNeeds(written, name, graph.get(name)?.needs ?? [], ancestors(name));

  const settled: Record<string, Stage> = {};
  for (const name of names.toSorted((a, b) => ancestors(a).length - ancestors(b).length)) {
    const tree = trees.get(name) as Tree;
    const { needs: _needs, when: _when, ...keys } = tree;
    const copy = withOriginOf(tree, keys);
    const rowsAt = ['stages', name, 'rows'];
    const rows: StageRows | undefined =
      isTree(tree.rows) && 'stage' in tree.rows ? parseAt(written, rowsAt, stageRows, tree.rows) : undefined;
    if (rows) {
      const mistake = unneeded([...rowsAt, 'stage'], rows.stage, name, names, ancestors(name));
      if (mistake) throw problemAt(written, mistake);
      copy.rows = exampleRows({ ...top, stages: settled }, rows.stage) ?? { file: `azureml://${rows.stage}` };
    }
    const { rows: cells, ...rest } = copy;
    nameAsParams('stages', typeof cells === 'string' ? copy : isTree(cells) && 'file' in cells ? [rest, cells] : rest);
    const { name: _name, ...stage }: Partial<Batch> & Pick<Batch, 'jobs'> = settle(
      Object.assign(copy, { name: top.name }),
    );
    for (const key of INHERITED) if (!(key in copy)) delete stage[key];
    if (!('concurrency' in copy || stage.targets?.length)) delete stage.concurrency;
    settled[name] = { ...stage, ...(rows && { rows }), needs: [], ...graph.get(name) };
  }

  const stages = Object.fromEntries(names.map((name) => [name, own(settled, name) as Stage]));
  writtenFormOf.set(stages, written);
  // A limit that nobody wrote must not hold back a stage that asks for more.
  const widest = Math.max(top.concurrency, ...Object.values(stages).map(({ concurrency = 0 }) => concurrency));
  return { ...top, concurrency: written.concurrency === undefined ? widest : top.concurrency, stages };
}

function checkNeeds(written: Tree, name: string, needs: string[], ancestors: string[]): void {
  const [names, path] = [Object.keys(written.stages as Tree), ['stages', name, 'needs']];
  const unknown = needs.findIndex((need) => !names.includes(need));
  if (unknown >= 0) throw problemAt(written, noSuchStage([...path, unknown], needs[unknown] ?? '', names));
  if (!ancestors.includes(name)) return;
  const message = `The stage ${quote(name)} needs itself, by way of ${needs.map((need) => quote(need)).join(' or ')}.`;
  const remedy = 'Break the circle. A stage with no "needs" needs the one above it.';
  throw problemAt(written, wrong(path, message, remedy, 'cycle'));
}

const noSuchStage = (path: Path, stage: string, names: string[]): ReturnType<typeof wrong> =>
  wrong(path, `No stage is named ${quote(stage)}.`, suggest(stage, names), 'unknown_stage');

/** The mistake, if `user` refers to a stage that it does not need. */
export function unneeded(
  path: Path,
  stage: string,
  user: string,
  names: string[],
  ancestors: string[],
): ReturnType<typeof wrong> | undefined {
  if (ancestors.includes(stage)) return undefined;
  if (!names.includes(stage)) return noSuchStage(path, stage, names);
  const message = `The stage ${quote(user)} refers to ${quote(stage)}, which it does not need.`;
  const remedy = stage === user ? 'Refer to an earlier stage.' : `Add it to the "needs" of ${quote(user)}.`;
  return wrong(path, message, remedy, 'unneeded_stage');
}
