// What both fetchers must do, against an identity endpoint and a vault on loopback that answer as each test says.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { secretFailure } from '../../src/core/attempts/causes/secrets.ts';
import { bodyOf, JOB } from '../spec/support.ts';
import { eventually } from '../support/command-line.ts';
import { scratch } from '../support/scratch.ts';

const ID = 'https://team.vault.azure.net/secrets/hub';
const VALUE = `p'a"s$s é&word-0123`;

/** A `PATH` with the shell's tools and these programs, by name, and nothing else. */
export function imageWith(programs) {
  const folder = scratch();
  const find = (name) => execFileSync('/bin/sh', ['-c', `which ${name}`], { encoding: 'utf8' }).trim();
  for (const name of ['bash', 'mkfifo', 'sleep', 'cat', 'env']) symlinkSync(find(name), join(folder, name));
  for (const [name, path] of Object.entries(programs)) symlinkSync(path, join(folder, name));
  return folder;
}

/** `identity` and `vault` list the replies that come before the right one: a status, `reset`, or a status and more. */
export async function startJob(PATH, command, options = {}) {
  const { job, secrets = { HUB: ID }, value = VALUE, variables, identity = [], vault = [] } = options;
  const requests = [];
  const server = createServer(({ url, headers, socket }, response) => {
    const { pathname: path, searchParams } = new URL(url, endpoint);
    requests.push({ path, query: Object.fromEntries(searchParams), headers });
    const [before, right] = path.includes('/secrets/') ? [vault, { value }] : [identity, { access_token: 'jwt' }];
    const [status, body = {}, more] = [before.shift() ?? [200, right]].flat();
    if (status === 'reset') socket.resetAndDestroy();
    else response.writeHead(status, more).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${server.address().port}`;

  const body = bodyOf({ job: { ...JOB, command, ...job }, secrets, matrix: options.matrix });
  const order = { ...JSON.parse(body.environmentVariables.AMLHERD_SECRETS), pauseSeconds: [0, 0, 0] };
  const node = { MSI_ENDPOINT: `${endpoint}/msi`, MSI_SECRET: 'key', OBO_ENDPOINT: `${endpoint}/obo` };
  const env = {
    ...body.environmentVariables,
    ...node,
    PATH,
    HOME: scratch({ '.bashrc': 'echo read .bashrc' }),
    AMLHERD_VAULT: endpoint,
    AMLHERD_SECRETS: JSON.stringify(order),
    ...variables,
  };
  const placed = body.command.replace(/\$\{\{inputs\.(\w+)\}\}/g, (_, name) => body.inputs[name].value);
  const child = spawn('/bin/sh', ['-c', placed], { env, cwd: scratch({ 'json.py': 'raise SystemExit(9)' }) });
  onTestFinished(() => child.kill());
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (log += text));
  const ended = once(child, 'close').then(([status]) => ({ status, log, requests, ...secretFailure(status, log) }));
  return { child, ended, log: () => log };
}

export function fetcherContract(image) {
  const start = (...args) => startJob(image(), ...args);
  const run = async (...args) => (await start(...args)).ended;

  it('asks for a token as the identity libraries do, and gives the command the exact value', async () => {
    const value = `${VALUE}\n`;
    const variables = { DEFAULT_IDENTITY_CLIENT_ID: 'usual', WANTED: value, http_proxy: 'http://127.0.0.1:1' };
    const { status, requests } = await run('[ "$HUB" = "$WANTED" ]', { value, variables });
    expect(status).toBe(0);
    expect(requests).toMatchObject([
      {
        path: '/msi',
        query: { 'api-version': '2017-09-01', resource: 'https://vault.azure.net', clientid: 'usual' },
        headers: { secret: 'key' },
      },
      {
        path: '/team.vault.azure.net/secrets/hub',
        query: { 'api-version': '7.4' },
        headers: { authorization: 'Bearer jwt' },
      },
    ]);
  });

  it("uses the identity that the job names, and the vault's own cloud", async () => {
    const secrets = { HUB: 'https://team.vault.usgovcloudapi.net/secrets/hub' };
    const variables = { DEFAULT_IDENTITY_CLIENT_ID: 'usual' };
    const job = { identity: { type: 'managed', client_id: 'mine' } };
    const { requests } = await run('true', { secrets, variables, job });
    expect(requests[0].query).toMatchObject({ clientid: 'mine', resource: 'https://vault.usgovcloudapi.net' });
  });

  it('leaves the command its meaning, its input, the order of its output and its exit status', async () => {
    const command = [
      'read -r line; echo "$line" ${{inputs.own}} ${{inputs.p}} # it\'s a comment',
      "cat <<'AMLHERD_COMMAND' >/dev/stderr\n$HOME\nAMLHERD_COMMAND",
      'false | [[ a == a ]] && printf end; sleep 5 & exit 7',
    ].join('\n');
    const { child, ended } = await start(command, { job: { inputs: { own: "'a  b'" } }, matrix: { p: ['$x; y'] } });
    child.stdin.end('typed\n');
    expect(await ended).toMatchObject({ status: 7, log: 'typed a  b $x; y\n$HOME\nend' });
  });

  it('passes a signal on, shows unfinished lines at once, and reports a kill as a shell does', async () => {
    const job = await start('trap \'printf " saved"; kill -9 $$\' TERM; printf 50%%; while :; do sleep 0.1; done');
    await eventually(job.log).toBe('50%');
    job.child.kill('SIGTERM');
    expect(await job.ended).toMatchObject({ status: 137, log: '50% saved' });
  });

  it('masks a value that is printed whole, in pieces, escaped or by the line', async () => {
    const command = [
      'echo "a${HUB}b$HUB"; printf %s "${HUB:0:5}"; sleep 0.3; echo "${HUB:5}" >&2',
      'echo "$AS_JSON $IN_URL"; echo "${HUB##*$\'\\n\'}"; printf "first"',
    ].join('\n');
    const value = 'first "line"/1\nsecond line+2';
    const variables = { AS_JSON: JSON.stringify(value), IN_URL: encodeURIComponent(value) };
    expect((await run(command, { value, variables })).log).toBe('a***b***\n***\n"***" ***\n***\nfirst');
  });

  it('loses nothing of a flood of output', async () => {
    const { log } = await run('for n in {1..20000}; do echo "line $n $HUB"; done');
    expect(log).toBe(Array.from({ length: 20_000 }, (_, n) => `line ${n + 1} ***\n`).join(''));
  });

  it('waits out an identity endpoint and a vault that are briefly down', async () => {
    const { status, log } = await run('echo ran', { identity: [404, 'reset', 500], vault: [429, 503, [200, 'page']] });
    expect([status, log]).toEqual([0, 'ran\n']);
  });

  it('calls a vault that stays down an infrastructure fault', async () => {
    const { cause, message } = await run('echo ran', { vault: [503, 503, 503, 503] });
    expect([cause, message]).toEqual(['infrastructure', `The job cannot get HUB from ${ID}: the vault answered 503.`]);
  });

  it.each([
    ['a missing secret', { vault: [[404, { error: { message: 'Not\r\nhere' } }]] }, 'answered 404. Not here', 2],
    ['an unknown identity', { identity: [[400, { error_description: 'Who?' }]] }, 'endpoint answered 400. Who?', 1],
    ['a redirect', { vault: [[307, {}, { location: '/elsewhere' }]] }, 'the vault answered 307', 2],
    ['a node that names no endpoint', { variables: { MSI_ENDPOINT: undefined } }, 'has no MSI_ENDPOINT', 0],
  ])('gives up at once on %s, and does not run the command', async (_, options, said, asked) => {
    const { cause, message, log, requests } = await run('echo started', options);
    expect([cause, requests.length]).toEqual(['invalid', asked]);
    expect(message).toContain(said);
    expect(log).not.toContain('started');
  });
}
