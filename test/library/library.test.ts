import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { batchFile, eventually, project, waitFor } from '../support/command-line.ts';

const LIBRARY = new URL(
  `../../${JSON.parse(readFileSync('package.json', 'utf8')).exports['.'].default}`,
  import.meta.url,
);

/** Runs a user's program in the project, and gives what it returns. The process must end by itself, and say nothing. */
async function program({ path, variables }, body) {
  const text = `
    import * as fs from 'node:fs';
    import { Problem, runBatch } from ${JSON.stringify(LIBRARY)};
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  const options = { cwd: path('.'), env: { ...process.env, ...variables } };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', text], options);
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

it('runs a value and a file at once, reports progress, ranks, and resolves for a batch that fails', async () => {
  const here = project({ 'src/loss.sh': 'echo "loss=$1"', 'failing.json': batchFile('exit 3', 1, { retry: 1 }) });
  const { ranked, failing, seen } = await program(
    here,
    `const job = { code: './src', command: 'sh loss.sh $PARAM_LR', environment: 'azureml:env:1' };
     const batch = { job, matrix: { lr: [0.5, '1e-3', 2] }, metric: { name: 'loss', goal: 'minimize', regex: 'loss=(.+)' } };
     const seen = [];
     const [ranked, failing] = await Promise.all([
       runBatch(batch, { local: true, set: { poll: '1s' }, onProgress: (summary) => seen.push(summary) }),
       runBatch('failing.json', { local: true }),
     ]);
     return { ranked, failing, seen };`,
  );
  expect(ranked.items.map(({ params }) => params.lr)).toEqual(['1e-3', '0.5', '2']);
  expect([seen[0].state, seen.at(-1).state]).toEqual(['running', 'succeeded']);
  expect(seen.filter((summary, at) => JSON.stringify(summary) === JSON.stringify(seen[at - 1]))).toEqual([]);
  expect(failing).toMatchObject({ state: 'failed', items: [{ attempts: [{ cause: 'program', exitCode: 3 }] }] });
  expect(await here.json('status', ranked.id)).toMatchObject({ state: 'succeeded' });
});

it('stops following on abort, and the same call goes on without running a finished item again', async () => {
  const command = `echo $PARAM_N >> "$HERE/ran"; [ $PARAM_N = 0 ] || ${waitFor('go')}`;
  const here = project({ 'batch.json': batchFile(command, 2) });
  const { reason, first, second } = await program(
    here,
    `const stop = new AbortController();
     let first;
     const onProgress = (summary) => summary.counts.succeeded > 0 && (first = summary) && stop.abort('enough');
     const reason = await runBatch('batch.json', { local: true, signal: stop.signal, onProgress }).catch((error) => error);
     fs.writeFileSync('go', '');
     return { reason, first, second: await runBatch('batch.json', { local: true }) };`,
  );
  expect(reason).toBe('enough');
  expect(second).toMatchObject({ id: first.id, state: 'succeeded' });
  expect(here.lines('ran').filter((n) => n === '0')).toHaveLength(1);
});

it('starts nothing for bad input, without a workspace, or once aborted', async () => {
  const here = project({ 'src/a.sh': '' });
  const outcomes = await program(
    here,
    `const job = { code: 'src', command: 'true', environment: 'azureml:env:1' };
     const why = (error) => (error instanceof Problem ? [error.code, error.place] : error.name);
     const stop = new AbortController();
     const cutShort = runBatch({ job }, { local: true, signal: stop.signal }).catch(why);
     setTimeout(() => stop.abort());
     return [
       await cutShort,
       await runBatch({ job, concurency: 2 }, { local: true }).catch(why),
       await runBatch({ job }).catch(why),
       await runBatch({ job }, { local: true, signal: AbortSignal.abort() }).catch(why),
     ];`,
  );
  expect(outcomes).toEqual(['AbortError', ['unknown_key', 'concurency'], ['no_workspace_named', null], 'AbortError']);
  expect(await here.json('list')).toEqual([]);
});

it('hands the batch to a service where AMLHERD_URL names one', async () => {
  const service = project();
  service.variables.AMLHERD_KEY = 'a-key-for-this-test-alone';
  const { output } = service.start('serve', '--local', '--port', 0);
  const address = () => /http:\/\/[\d.]+:\d+/.exec(output.stdout + output.stderr)?.[0];
  await eventually(address).toBeDefined();

  const here = project({ 'batch.json': batchFile('true') });
  Object.assign(here.variables, { AMLHERD_URL: address(), AMLHERD_KEY: service.variables.AMLHERD_KEY });
  const { id, state } = await program(here, "return runBatch('batch.json', { key: 'nightly' });");
  expect(state).toBe('succeeded');
  expect(await service.json('status', id)).toMatchObject({ key: 'nightly' });
});
