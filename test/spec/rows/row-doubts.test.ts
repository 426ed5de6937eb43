import iconv from 'iconv-lite';
import { describe, expect, it } from 'vitest';
import { withResolved } from '../../../src/engine/specs/revisions.ts';
import { batchMistakes } from '../../../src/spec/batch/batch-checks.ts';
import { warningsOf } from '../../../src/spec/batch/warnings.ts';
import { parseBatch } from '../../../src/spec/read-batch.ts';
import { readMessage } from '../../../src/spec/requests.ts';
import { toRows } from '../../../src/spec/space/space-schema.ts';
import { paramsOf } from '../../core/space/support.ts';
import { bodiesOf, JOB, problemOf, readFiles } from '../support.ts';

async function read(content, command, options = {}, more = {}) {
  const warnings = [];
  const onWarning = (line) => warnings.push(line.replace(/^.*(?=rows\.csv)/, ''));
  const text = JSON.stringify({ job: { ...JOB, command }, rows: { file: 'rows.csv', ...options }, ...more });
  const batch = await readFiles(text, { 'rows.csv': content }, { onWarning });
  return { batch, params: paramsOf(batch), warnings: [...warnings, ...warningsOf(batch)] };
}

describe('a guess about a valid table', () => {
  it.each([['kernel,gamma\nrbf,scale\npoly,0.1\nlinear,1', /^rows.csv:2: .*units.*will be run/]])(
    'about %j is a warning, which header_line settles',
    async (content, words) => {
      const { params, warnings } = await read(content, 'fit ${{inputs.kernel}}');
      expect([params.length, warnings]).toEqual([3, [expect.stringMatching(words)]]);
      expect(await read(content, 'fit', { header_line: 1 })).toMatchObject({ params, warnings: [] });
    },
  );

  it.each(['kernel,n\nrbf,2\npoly,3\nTotal,5\n\n', 'n;kernel;note\n3;a;x\n4;b;y\n7;Gesamt:;'])(
    'is a refusal for the totals in %j, which header_line settles',
    async (content) => {
      const problem = await problemOf(() => read(content, 'fit ${{inputs.kernel}}'));
      expect(problem).toMatchObject({
        place: expect.stringMatching(/rows.csv:4$/),
        message: expect.stringContaining('totals'),
      });
      expect((await read(content, 'fit', { header_line: 1 })).params).toHaveLength(3);
    },
  );

  it('tells of the lines above a single name, which may be a value', async () => {
    const { warnings } = await read('search term\nred shoes\nquery\nhats', 'find ${{params.query}}');
    expect(warnings).toEqual([expect.stringMatching(/Line 3 .* title/)]);
  });

  it('says how to keep the commas in one column', async () => {
    const problem = await problemOf(() => read('prompt\nYes, please\nNo', 'ask ${{params.prompt}}'));
    expect(problem.remedy).toContain('separator: tab');
  });

  it('names the line of a header that nothing confirms, and a variable that is no parameter', async () => {
    expect((await read('north\nsouth\neast', 'map "${PARAM_REGION}"')).warnings).toEqual([
      expect.stringContaining('rows.csv:1: Line 1 ("north") was taken as the header'),
      expect.stringContaining('PARAM_REGION, which is no parameter'),
    ]);
  });

  it('says how to read one column of sentences', async () => {
    const content = 'user question\nHello, there\nWell, no';
    const { warnings } = await read(content, 'ask');
    expect(warnings).toEqual([expect.stringMatching(/Line 2 .* title.*header_line: 1, separator: tab/)]);
    const { params } = await read(content, 'ask', { header_line: 1, separator: 'tab' });
    expect(params).toEqual([{ 'user question': 'Hello, there' }, { 'user question': 'Well, no' }]);
  });

  it('shows what an assumed encoding gives', async () => {
    const { warnings } = await read(iconv.encode('city\nOslo\nPłock', 'windows-1250'), 'go $PARAM_CITY');
    expect(warnings).toEqual([expect.stringMatching(/^rows.csv:3: .*windows-1252.*"P³ock"/)]);
  });

  it.each(['go $PARAM_CITY', 'go ${{params.city}} ${PARAM_MODE:-fast}', 'PARAM_X=1; go $PARAM_X ${{inputs.CITY}}'])(
    'is not made when the command is %s',
    async (command) => expect((await read('city\nOslo', command)).warnings).toEqual([]),
  );
});

describe('a name that differs from a column in case and spacing', () => {
  const TABLE = 'SITE,Run Length\na,1\nb,2\nc,3';

  it('means that column wherever it would be refused', async () => {
    const more = {
      exclude: [{ site: 'c' }],
      metric: { name: 'loss', goal: 'minimize', mean_over: ['runLength'] },
      retry: { rules: [{ scale: { params: { run_length: 2 } } }] },
      then: { ...JOB, command: 'ship ${{best.params.site}}' },
    };
    const { batch, params, warnings } = await read(TABLE, 'go ${{params.site}} ${{ inputs.run_length }}', {}, more);
    expect([params.length, warnings]).toEqual([2, []]);
    expect(bodiesOf(batch)[1]).toMatchObject({
      command: expect.stringMatching(/^go b \$\{\{ ?inputs.Run_Length ?\}\}$/),
      inputs: { Run_Length: { value: '2' } },
    });
    expect(parseBatch(JSON.stringify(batch))).toEqual(batch);
  });

  it("gives a data input its path, and binds a step but not inside the step's component", () => {
    const inputs = { site: '${{parent.inputs.site}}', table: '${{parent.inputs.sales_file}}' };
    const step = { ...JOB, command: 'go ${{inputs.site}}', inputs };
    const job = { type: 'pipeline', inputs: { sales_file: { type: 'uri_file' } }, jobs: { step } };
    const batch = parseBatch({ job, rows: [{ SITE: 'a', SalesFile: 'azureml:sales:1' }] });
    expect(batch.jobs[0].jobs.step).toMatchObject({
      inputs: { site: '${{parent.inputs.SITE}}', table: '${{parent.inputs.SalesFile}}' },
      component: { command: 'go ${{inputs.site}}' },
    });
    expect(bodiesOf(batch)[0].inputs.SalesFile.uri).toContain('sales');
  });

  it('is matched once rows come from a datastore', () => {
    const sent = parseBatch({
      job: { ...JOB, command: 'go ${{params.site}}' },
      rows: 'azureml://datastores/d/paths/r',
    });
    const listed = withResolved(sent, { files: {}, rows: toRows(['SITE'], [['a']]) });
    expect([[...batchMistakes(listed)], bodiesOf(listed)[0].command]).toEqual([[], 'go a']);
  });

  it('leaves an input that has a value of its own, with a warning', async () => {
    const job = { ...JOB, command: 'go ${{inputs.site}}', inputs: { site: 'z' } };
    const { batch, warnings } = await read(TABLE, '', {}, { job });
    expect(bodiesOf(batch)[0].inputs.site.value).toBe('z');
    expect(warnings).toEqual([expect.stringContaining('"site" is the same for every item')]);
  });

  it('is refused where two columns could be meant', async () => {
    const problem = await problemOf(() => read('Run Id,RunId\n1,2', 'go ${{inputs.run_id}}'));
    expect(problem.code).toBe('unknown_placeholder');
  });
});

it('takes null in rows for empty in JSON, however it arrives, and for text in YAML', () => {
  const batch = { job: JOB, rows: [{ a: null, b: 'null' }] };
  const sent = [parseBatch(batch), parseBatch(JSON.stringify(batch)), readMessage(JSON.stringify({ batch })).batch];
  for (const each of sent) expect(paramsOf(each)).toEqual([{ a: '', b: 'null' }]);
  expect(paramsOf(parseBatch(`job: ${JSON.stringify(JOB)}\nrows: [{a: null}]`))).toEqual([{ a: 'null' }]);
  expect(paramsOf(parseBatch(JSON.stringify({ job: JOB, matrix: { a: [null] } })))).toEqual([{ a: 'null' }]);
});
