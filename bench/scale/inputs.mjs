// How long large and awkward inputs keep `amlherd serve` from answering /health. Each meets a service of its own.
// AMLHERD_BASELINE names the dist/bin/main.js of another build to compare with. AMLHERD_CASES is a regex that picks cases.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const MAIN = fileURLToPath(new URL('../../dist/bin/main.js', import.meta.url));
const PATIENCE_MS = Number(process.env.AMLHERD_PATIENCE_MS ?? 60_000);

const job = { command: 'true', environment: 'azureml:env:1', compute: 'azureml:cpu' };
const list = (length, at = (index) => index) => Array.from({ length }, (_, index) => at(index));
const asJson = (batch) => JSON.stringify({ job, ...batch });
const asYaml = (batch) => `# This line is no JSON.\n${asJson(batch)}`;
const range = (to) => ({ n: { from: 1, to, step: 1 } });
const rows = () => list(50_000, (id) => ({ id, path: `data/part-${id}.parquet`, lr: 0.001, model: 'resnet50' }));
const sampled = () => ({
  matrix: { n: list(1_990_000, (index) => index % 10) },
  search: { method: 'random', count: 3 },
});
const exclude = list(1000, (index) => ({ n: 1 + index * 100 }));
const aliases = list(9, (level) => `x-${level + 1}: &a${level + 1} [${list(9, () => `*a${level}`)}]`);

/** Starts a batch, and lets it make its first page. */
const start = (body) => async (call) => {
  const reply = await call('POST batches', body());
  if (reply.id) await call(`GET batches/${reply.id}/items/0`);
  return reply;
};

const measure = (lines, regex) => async (call) => {
  const command = `seq ${lines} | sed 's/.*/step & loss=0.&/'`;
  const metric = { name: 'loss', goal: 'minimize', regex, take: 'min' };
  let batch = await call('POST batches', asJson({ job: { ...job, command }, metric }));
  while (!batch.endedAt) batch = await sleep(200).then(() => call(`GET batches/${batch.id}`));
  return { code: `loss ${(await call(`GET batches/${batch.id}/items/0`)).metric}` };
};

const onLargeBatch = (size, line, body) => async (call) => {
  const { id } = await call('POST batches', asJson({ matrix: range(size) }));
  return call(line.replace('ID', id), body?.());
};

const EARLY = String.raw`(?s)loss=(\S+)(?:.*EARLY STOP)?`;

const CASES = {
  'a regex that looks ahead, on 190 kB': measure(9000, EARLY),
  'the same on 16 MB': measure(600_000, EARLY),
  'a regex of 430 long repeats': measure(10, 'a{1000}'.repeat(430)),
  '3.9 MB of `[`': start(() => '['.repeat(3_900_000)),
  '3.9 MB of `]`': start(() => `a: b\n${']'.repeat(3_900_000)}`),
  'two million values, JSON': start(() => asJson({ matrix: { n: list(1_990_000, () => 1) } })),
  'two million values, YAML': start(() => asYaml({ matrix: { n: list(1_990_000, () => 1) } })),
  'a sample of two million values, JSON': start(() => asJson(sampled())),
  'a sample of two million values, YAML': start(() => asYaml(sampled())),
  '500,000 values, JSON': start(() => asJson({ matrix: { n: list(500_000) } })),
  '500,000 values, YAML': start(() => asYaml({ matrix: { n: list(500_000) } })),
  '50,000 rows, JSON': start(() => asJson({ rows: rows() })),
  '50,000 rows, YAML': start(() => asYaml({ rows: rows() })),
  'a template with 500,000 values in `set`': async (call) => {
    await call('PUT templates/t', asJson({ matrix: range(2) }));
    return call('POST batches', JSON.stringify({ template: 't', set: { n: list(500_000) } }));
  },
  'aliases that expand to 9^9': start(() => ['x-0: &a0 a', ...aliases].join('\n')),
  '1,000 exclusions over 100,000': start(() => asJson({ matrix: range(100_000), exclude })),
  'the same, sampled': start(() =>
    asJson({ matrix: range(100_000), exclude, search: { method: 'sobol', count: 200 } }),
  ),
  'a cancel of 500,000 items': onLargeBatch(500_000, 'POST batches/ID/cancel', () => `{"items":[${list(500_000)}]}`),
  'the leaderboard of 100,000 items': onLargeBatch(100_000, 'GET batches/ID/leaderboard?sort=params.n'),
};

async function tryOn(main, act) {
  const folder = mkdtempSync(join(tmpdir(), 'amlherd-inputs-'));
  const service = spawn(
    process.execPath,
    ['--max-old-space-size=2048', main, 'serve', '--local', '--port=0', '--json'],
    {
      cwd: folder,
      env: { PATH: process.env.PATH, HOME: folder, AMLHERD_KEY: 'key' },
      stdio: ['ignore', 'pipe', 'ignore'],
    },
  );
  const exited = once(service, 'exit');
  const url = JSON.parse(await once(service.stdout, 'data')).AMLHERD_URL;
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const call = async (line, body) => {
    const [method, path] = line.split(' ');
    const headers = { 'x-functions-key': 'key', connection: 'close' };
    return (await fetch(new URL(`/api/${path}`, url), { method, body, headers, signal })).json();
  };
  await call('GET health');

  const began = performance.now();
  let [outcome, tookMs, heldMs] = [undefined, 0, 0];
  const acting = act(call)
    .then(({ code = 'accepted' }) => code)
    .catch(() => (signal.aborted ? 'no answer' : 'died'))
    .then((word) => ([outcome, tookMs] = [word, performance.now() - began]));
  while (!outcome) {
    const asked = performance.now();
    await call('GET health').catch(() => {});
    heldMs = Math.max(heldMs, performance.now() - asked);
    await sleep(20);
  }
  await acting;
  service.kill('SIGKILL');
  await exited;
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;
  return { 'longest wait for /health': seconds(heldMs), outcome: `${outcome} after ${seconds(tookMs)}` };
}

export async function inputs({ only }) {
  const baseline = only ? undefined : process.env.AMLHERD_BASELINE;
  const table = [];
  for (const [input, act] of Object.entries(CASES)) {
    if (!new RegExp(process.env.AMLHERD_CASES ?? '').test(input)) continue;
    table.push({ input, build: 'this', ...(await tryOn(MAIN, act)) });
    if (baseline) table.push({ input, build: 'baseline', ...(await tryOn(baseline, act)) });
  }
  return table;
}
