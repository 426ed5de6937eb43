import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { renderJob } from '../../../src/core/job/render.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { JOB } from '../../spec/support.ts';

const FOLDER = 'azureml://datastores/inbox/paths';

function commandFor(command, params) {
  const inputs = { file: { type: 'uri_file', path: `${FOLDER}/\${{params.name}}` } };
  const { jobs } = parseBatch({ job: { ...JOB, command, inputs }, matrix: { name: ['a'] } });
  return renderJob(jobs[0], params).command;
}

describe("a value in a data input's path", () => {
  const names = ['a b.csv', 'Report (1).csv', 'x;echo RAN;echo .csv', "it's $(echo RAN).csv"];
  const places = ['${{inputs.file}}', '"${{inputs.file}}"', "'${{inputs.file}}'"];

  it.runIf(existsSync('/bin/bash')).each(names)('reaches the program as one argument: %s', (name) => {
    const path = `/mnt/${name}`;
    const sent = commandFor(`printf '[%s]' ${places.join(' ')}`, { name });
    const onNode = sent.replaceAll('${{inputs.file}}', () => path);
    const printed = execFileSync('/bin/bash', ['--norc', '-c', onNode], { env: { AZURE_ML_INPUT_file: path } });
    expect(printed.toString()).toBe(`[${path}]`.repeat(3));
  });

  it('is left to Azure if it is a plain word', () => {
    expect(commandFor('cat ${{inputs.file}}', { name: 'a/b.csv' })).toBe('cat ${{inputs.file}}');
  });
});
