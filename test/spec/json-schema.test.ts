import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { batchJsonSchema } from '../../src/spec/batch/json-schema.ts';
import { readBatch } from '../../src/spec/read-batch.ts';
import { describeOutside, outside } from '../support/outside-files.ts';
import { JOB } from './support.ts';

const isValid = new Ajv({ strict: false }).compile(batchJsonSchema());

it('batch.schema.json is up to date (`npm run generate` writes it)', () => {
  expect(JSON.parse(readFileSync('batch.schema.json', 'utf8'))).toEqual(batchJsonSchema());
});

it.each([
  { job: JOB, concurency: 5 },
  { job: JOB, concurrency: 'many' },
  { job: JOB, retry: { atempts: 2 } },
  { job: { ...JOB, resources: { instance_cuont: 2 } } },
])('marks the slip in %j', (batch) => expect(isValid(batch)).toBe(false));

it('takes the short ways to write things', () => {
  const job = { ...JOB, datasets: ['a', null], environment: { image: 'x', conda_file: ['a.yml', 'b.yml'] } };
  expect(isValid({ job, retry: 2, matrix: { a: 1, b: { from: 1, to: 3 } }, checkpoint: 'out', 'x-a': {} })).toBe(true);
  expect(isValid({ job: 'job.yml', tolerate: '5%' })).toBe(true);
});

async function expectNoneMarked(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => /\.ya?ml$/.test(name));
  let accepted = 0;
  for (const file of names.map((name) => join(folder, name))) {
    if (!(await readBatch(file).catch(() => undefined))) continue;
    accepted++;
    const document = parse(readFileSync(file, 'utf8'), { merge: true });
    expect(
      isValid(['job', 'matrix', 'stages'].some((key) => key in document) ? document : { job: document }),
      file,
    ).toBe(true);
    expect(isValid(document), file).toBe(true);
  }
  expect(accepted).toBeGreaterThan(0);
}

it('marks none of the examples', () => expectNoneMarked('examples'));

describeOutside("Microsoft's job files", () => {
  it('are not marked', () => expectNoneMarked(outside('corpus/jobs')));
});
