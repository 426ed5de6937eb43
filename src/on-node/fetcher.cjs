// The fetcher of secrets for an image with Node 18 or later and no Python. It follows `fetcher.py` step by step.

const fs = require('fs'), os = require('os'), { execFileSync, spawn } = require('child_process');
const sleep = require('timers/promises').setTimeout;
const { AMLHERD_SECRETS, AMLHERD_VAULT: standIn, AMLHERD_FETCHER_PY, AMLHERD_FETCHER_JS, ...env } = process.env;
const order = JSON.parse(AMLHERD_SECRETS), command = fs.readFileSync(3, 'utf8').slice(0, -1);

async function get(url, headers) {
  const reply = await fetch(url, { headers, redirect: 'manual', signal: AbortSignal.timeout(20000) });
  return { status: reply.status, body: Object(await reply.json().catch(() => ({}))) };
}

async function ask(who, url, headers, field, passing) {
  let failure;
  for (const pause of [...order.pauseSeconds, 0]) {
    const { status, body, cause } = await get(url, headers).catch((error) => error);
    if (!status) {
      failure = cause?.code === 'ENOTFOUND' ? [78, who + ' has an unknown host name'] : [75, who + ' did not answer'];
    } else {
      if (status === 200 && typeof body[field] === 'string') return body[field];
      const said = body.error?.message ?? body.error_description ?? '';
      failure = [75, (who + ' answered ' + status + '. ' + said).replace(/\s+/g, ' ').trim().slice(0, 400)];
      if (status < 500 && !passing.includes(status)) throw [78, failure[1]];
    }
    await sleep(pause * 500 * (1 + Math.random()));
  }
  throw failure;
}

async function fetchSecret(secret) {
  const endpoint = env[order.endpoint], query = { ...order.query }, headers = {};
  if (!endpoint) throw [78, 'the node has no ' + order.endpoint + ', so give the job an identity'];
  if (order.endpoint === 'MSI_ENDPOINT') {
    Object.assign(headers, { secret: env.MSI_SECRET ?? '', Metadata: 'true' });
    if (env.DEFAULT_IDENTITY_CLIENT_ID) query.clientid ??= env.DEFAULT_IDENTITY_CLIENT_ID;
  }
  const vault = new URL(secret);
  query.resource = 'https://' + vault.hostname.replace(/^[^.]*\./, '');
  let url = endpoint + (endpoint.includes('?') ? '&' : '?') + new URLSearchParams(query);
  const token = await ask('the identity endpoint', url, headers, 'access_token', [200, 404, 408, 429]);
  url = (standIn ? standIn + '/' : 'https://') + vault.hostname + vault.pathname + '?api-version=7.4';
  const value = await ask('the vault', url, { Authorization: 'Bearer ' + token }, 'value', [200, 408, 429]);
  if (value.includes('\0')) throw [78, 'a variable cannot hold its NUL'];
  return value;
}

// Output is handled as latin1, in which a character is a byte.
function formsOf(value) {
  const whole = value.trim(), lines = whole.split('\n').map((line) => line.trim()).filter((line) => line.length >= 8);
  const forms = [whole, ...lines, JSON.stringify(whole).slice(1, -1), encodeURIComponent(whole)];
  return forms.filter(Boolean).map((form) => Buffer.from(form).toString('latin1'));
}

function masker(forms) {
  const escaped = forms.sort((a, b) => b.length - a.length).map((form) => form.replace(/\W/g, '\\$&'));
  const pattern = new RegExp(escaped.join('|') || '(?!)', 'g');
  return (data, isLast) => {
    let held = data.length, shown = 0, text = '';
    for (const form of isLast ? [] : forms)
      for (let at = Math.max(data.length - form.length + 1, 0); at < held; at++) if (form.startsWith(data.slice(at))) held = at;
    for (const match of data.matchAll(pattern)) {
      if (match.index >= held) break;
      text += data.slice(shown, match.index) + '***';
      shown = match.index + match[0].length;
    }
    process.stdout.write(text + data.slice(shown, held), 'latin1');
    return data.slice(Math.max(shown, held));
  };
}

// Node's own pipes are sockets, to which a command could not write as /dev/stdout.
function pipe() {
  const folder = fs.mkdtempSync(os.tmpdir() + '/amlherd-'), path = folder + '/pipe';
  execFileSync('mkfifo', [path]);
  const ends = [fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK), fs.openSync(path, 'w')];
  fs.rmSync(folder, { recursive: true });
  return ends;
}

function read(reader, buffer) {
  try {
    return buffer.toString('latin1', 0, fs.readSync(reader, buffer));
  } catch (error) {
    if (error.code === 'EAGAIN') return '';
    throw error;
  }
}

async function main() {
  const values = {};
  for (const [name, secret] of Object.entries(order.secrets)) {
    const result = await fetchSecret(secret).catch((failure) => failure);
    if (typeof result === 'string') values[name] = result;
    else return console.log('amlherd: the job cannot get %s from %s: %s', name, secret, result[1]), result[0];
  }
  if (standIn) for (const name of ['MSI_ENDPOINT', 'MSI_SECRET', 'OBO_ENDPOINT']) delete env[name];
  const show = masker(Object.values(values).flatMap(formsOf)), [reader, writer] = pipe(), buffer = Buffer.alloc(1 << 20);
  const bash = (env.PATH ?? '').split(':').map((folder) => folder + '/bash').find(fs.existsSync);
  const [shell, ...flags] = bash ? [bash, '--norc'] : ['/bin/sh'];
  const child = spawn(shell, [...flags, '-c', command], { env: { ...env, ...values }, stdio: [0, writer, writer] });
  for (const name of ['TERM', 'INT', 'HUP', 'QUIT', 'USR1', 'USR2']) process.on('SIG' + name, () => child.kill('SIG' + name));
  for (let pending = ''; ; ) {
    const status = child.signalCode ? 128 + os.constants.signals[child.signalCode] : child.exitCode;
    const data = read(reader, buffer);
    pending = show(pending + data, status !== null);
    if (status !== null) return status;
    await sleep(data ? 0 : 50);
  }
}

main().then((status) => (process.exitCode = status));
