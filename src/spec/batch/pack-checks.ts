// The key `pack`: its form, what cannot be packed, and what defeats packing.

import { z } from 'zod';
import { isTree } from '../../core/base/json.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { countItems, isUnlisted, itemAt, knowsParams, paramNames } from '../../core/batch/layout.ts';
import { PACK_OUTPUT, type PackSettings } from '../../core/batch/pack.ts';
import { isReference } from '../../core/batch/stage-references.ts';
import type { Data, Job } from '../../core/job/job.ts';
import { paramsIn } from '../../core/job/params.ts';
import { renderJob } from '../../core/job/render.ts';
import { PAGE_SIZE } from '../../core/state/page.ts';
import * as f from '../document/fields.ts';
import { type Mistake, type Path, quote, wrong } from '../document/places.ts';
import { asText } from '../document/scalars.ts';

const SIZE = '"auto", or a whole number, 1 or more';

const size = z.preprocess(
  (value) => f.whole(1).safeParse(value).data ?? asText(value),
  z.union([z.literal('auto'), z.int(SIZE).min(1, SIZE)], SIZE),
);

const settings = f.fields({
  items: size.default('auto'),
  parallel: f.whole(1).optional(),
  gpus: f.whole(1).optional(),
  mlflow: f.flag.optional(),
});

export const packSchema: z.ZodType<PackSettings> = z.preprocess((value, { addIssue }) => {
  if (isTree(value)) return value;
  const items = size.safeParse(value).data;
  if (items === undefined)
    addIssue({ code: 'custom', input: value, message: `${SIZE}, or a map with "items", "parallel" or "gpus"` });
  return { items };
}, settings);

const UNPACK = 'or remove "pack"';

export function* packMistakes({ pack, adopt, early_stopping, jobs }: Batch): Generator<Mistake> {
  if (!pack) return;
  if (adopt) yield wrong(['pack'], 'Adopted jobs exist already, so they cannot be packed.', 'Remove "pack".');
  if (early_stopping) {
    const message = 'Packed items cannot be stopped early: Azure can cancel only a whole job, with all its items.';
    yield wrong(['early_stopping'], message, `Use a halving search in place of "early_stopping", ${UNPACK}.`);
  }
  if ((pack.parallel ?? 1) > PAGE_SIZE) {
    yield wrong(['pack', 'parallel'], `A pack holds at most ${PAGE_SIZE} items.`, `Use ${PAGE_SIZE} or fewer.`);
  }
  for (const [index, job] of jobs.entries()) yield* jobMistakes(job, ['jobs', index]);
}

function* jobMistakes(job: Job, at: Path): Generator<Mistake> {
  if (job.type !== 'command') {
    const kind = { sweep: 'A native sweep', cluster: 'A cluster', pipeline: 'A pipeline' }[String(job.type)];
    const message = `${kind ?? `A job of type ${job.type}`} cannot be packed: a pack runs commands, on one node.`;
    yield wrong(['pack'], message, 'Remove "pack".');
    return;
  }
  if (Number(job.resources?.instance_count ?? 1) !== 1) {
    const message = 'A job on several nodes cannot be packed: a pack runs on one.';
    yield wrong([...at, 'resources', 'instance_count'], message, `Use one node, ${UNPACK}.`);
  }
  if (job.distribution) {
    const message = 'A job with a "distribution" cannot be packed: Azure would start the pack once for each process.';
    yield wrong([...at, 'distribution'], message, `Start the processes in the command, as torchrun does, ${UNPACK}.`);
  }
  for (const [name, output] of Object.entries(job.outputs ?? {})) {
    const fault = outputFault(name, typeof output === 'string' ? {} : output);
    if (fault)
      yield wrong([...at, 'outputs', name], `The output ${quote(name)} ${fault[0]}`, `${fault[1]}, ${UNPACK}.`);
  }
}

function outputFault(name: string, output: Data): [message: string, remedy: string] | undefined {
  const { mode = 'rw_mount', type = 'uri_folder' } = output;
  if (name === PACK_OUTPUT || name === 'default') return ['has a name that a pack needs for itself.', 'Rename it'];
  if (mode === 'upload') {
    return [
      'has "mode: upload", so the files of finished items would be lost with the node.',
      'Give it "mode: rw_mount"',
    ];
  }
  if (!/^(rw_)?mount$/.test(mode)) return ['is not mounted, as those of a pack must be.', 'Give it "mode: rw_mount"'];
  if (!/^uri_|^mltable$|_model$/.test(type)) return ['is neither a file nor a folder.', 'Give it "type: uri_folder"'];
  if (output.name)
    return ['is registered when its job ends, which would be once for a whole pack.', 'Remove its "name"'];
  if (output.path_on_compute) return ['has one path on the node, which items would share.', 'Remove "path_on_compute"'];
  return undefined;
}

/** What a pack's items must have in common, and what to call each. */
function sharedParts(job: Job): Record<string, unknown> {
  const { compute, resources, queue_settings, identity, experiment_name, inputs = {} } = job;
  const mounts = Object.entries(inputs).filter(([, input]) => typeof input === 'object');
  return {
    ...(job.type === 'command' && { 'their environment': job.environment, 'their code': job.code }),
    'their compute': [compute, resources, queue_settings],
    'their identity': identity,
    'their experiment': experiment_name,
    ...Object.fromEntries(mounts.map(([name, input]) => [`the input ${quote(name)}`, input])),
  };
}

export function* packWarnings(batch: Batch): Generator<string> {
  const { pack } = batch;
  if (!pack) return;
  if (Number(pack.items) > PAGE_SIZE) yield `A pack holds at most ${PAGE_SIZE} items, so "pack" counts as that.`;
  const areKnown = knowsParams(batch) && !isUnlisted(batch) && !paramNames(batch).includes('from.item');
  const differing = areKnown ? differingParts(batch) : placedParts(batch);
  if (!differing) return;
  const remedy = differing.some((name) => name.startsWith('the input'))
    ? 'Mount their folder as one input, and give each item the name of its file as a parameter.'
    : 'Run a batch for each kind, or remove "pack".';
  yield `Items that differ in ${differing.join(' or ') || 'their mounts'} cannot share a job, so "pack" gains little. ${remedy}`;
}

/** Judged by the first page, since a pack's items all come from one. Undefined if most items can share a job. */
function differingParts(batch: Batch): string[] | undefined {
  const parts = Array.from({ length: Math.min(PAGE_SIZE, countItems(batch)) }, (_, item) => itemAt(batch, item))
    .filter(({ undecided }) => !undecided)
    .map(({ template, params }) => sharedParts(renderJob(batch.jobs[template] as Job, params)));
  const countKinds = (values: unknown[]): number => new Set(values.map((value) => JSON.stringify(value))).size;
  if (parts.length < 2 || countKinds(parts) <= parts.length / 2) return undefined;
  return Object.keys(parts[0] ?? {}).filter((name) => countKinds(parts.map((each) => each[name])) > 1);
}

/** Where the items come from a datastore or a stage, all that is known is which parts take their values. */
function placedParts({ jobs }: Batch): string[] | undefined {
  const isPlaced = (part: unknown): boolean => paramsIn(JSON.stringify(part) ?? '').some((name) => !isReference(name));
  const placed = jobs.flatMap((job) =>
    Object.entries(sharedParts(job)).flatMap(([name, part]) => (isPlaced(part) ? name : [])),
  );
  return placed.length > 0 ? [...new Set(placed)] : undefined;
}
