import { isDatastorePath } from '../../core/base/datastore-path.ts';
import { own } from '../../core/base/objects.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { chunksAxis } from '../../core/batch/chunks.ts';
import { GIVEN_PATHS } from '../../core/batch/given-files.ts';
import { lacksRows, paramNames, unreadRows } from '../../core/batch/layout.ts';
import type { Job } from '../../core/job/job.ts';
import { type Mistake, type Path, quote, wrong } from '../document/places.ts';

/** Their files are all written before the first job is submitted. */
const MAX_CHUNKS = 20_000;

export function* rowsMistakes(batch: Batch): Generator<Mistake> {
  const { rows, chunk, allow_empty, jobs } = batch;
  const file = unreadRows(batch)?.file;
  if (file !== undefined && !isDatastorePath(file)) {
    const remedy = 'Write azureml://datastores/NAME/paths/FILE, or the path of a file.';
    yield wrong(['rows'], `The rows of ${quote(file)} cannot be read.`, remedy);
  }
  if (file === undefined && lacksRows(batch) && !allow_empty) {
    yield wrong(['rows'], 'There are no rows.', 'Write one for each item, or add "allow_empty: true".');
  }
  if (chunk === undefined) return;
  if (!rows) return yield wrong(['chunk'], 'There are no rows to put in chunks.', 'Add "rows".');
  if (chunksAxis(rows, chunk).length > MAX_CHUNKS) {
    yield wrong(['chunk'], `That makes more than ${MAX_CHUNKS.toLocaleString('en')} chunks.`, 'Make them larger.');
  }
  if (paramNames(batch).includes('chunk')) {
    yield wrong(['matrix', 'chunk'], 'The name "chunk" is taken by the file of rows.', 'Rename the parameter.');
  }
  for (const [index, job] of jobs.entries()) yield* takenInputMistakes(job, 'chunk', ['jobs', index]);
}

export function* takenInputMistakes(job: Job, name: keyof typeof GIVEN_PATHS, at: Path): Generator<Mistake> {
  const input = own(job.inputs, name);
  if (typeof input === 'object' && input.path === GIVEN_PATHS[name]) return;
  yield wrong([...at, 'inputs', name], `amlherd gives this job the input "${name}" itself.`, 'Rename yours.');
}
