# The fetcher of secrets, in Python 3.6 and its standard library. `fetcher.cjs` is its twin, and one suite tests both.
#
#   fetch   For each secret, a token from the endpoint that the node names, and from no other address. Then the value:
#           https://learn.microsoft.com/rest/api/keyvault/secrets/get-secret/get-secret
#   run     The command runs in a shell, with the values in its variables. It gets our signals, and we its exit status.
#           Without `--norc`, bash reads `~/.bashrc` whenever its input is a socket.
#   mask    Its output passes through us, and a value in it becomes `***`. Azure's log, and so every line that amlherd
#           keeps or shows of it, is made from what is left.
#
# `AMLHERD_VAULT` names a stand-in for all vaults. The identity that comes with it is of no use to the command.
# The exit statuses 78 and 75, and the line that goes with them, are named in `core/batch/secrets.ts`.

import http.client, json, os, random, re, select, shutil, signal, socket, subprocess, sys, time
from urllib import parse, request

env, out = os.environ, sys.stdout.buffer
order, stand_in = json.loads(env.pop("AMLHERD_SECRETS")), env.pop("AMLHERD_VAULT", None)
del env["AMLHERD_FETCHER_PY"], env["AMLHERD_FETCHER_JS"]
with open(3, "rb") as given:
    command = given.read()[:-1]

class Failure(Exception):
    pass

def get(url, headers):
    # With these handlers alone it follows no redirect, and only https goes through a proxy.
    opener = request.OpenerDirector()
    proxy = request.ProxyHandler(None if url.startswith("https:") else {})
    for handler in (proxy, request.HTTPHandler(), request.HTTPSHandler(), request.UnknownHandler()):
        opener.add_handler(handler)
    with opener.open(request.Request(url, headers=headers), timeout=20) as reply:
        text = reply.read()
    try:
        return reply.status, dict(json.loads(text.decode()))
    except (ValueError, TypeError):
        return reply.status, {}

def ask(who, url, headers, field, passing):
    for pause in order["pauseSeconds"] + [0]:
        try:
            status, body = get(url, headers)
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            is_unknown = isinstance(cause, socket.gaierror) and cause.errno == socket.EAI_NONAME
            failure = (78, who + " has an unknown host name") if is_unknown else (75, who + " did not answer")
        else:
            if status == 200 and isinstance(body.get(field), str):
                return body[field]
            error = body.get("error")
            said = error.get("message") if isinstance(error, dict) else body.get("error_description")
            failure = (75, " ".join(("%s answered %d. %s" % (who, status, said or "")).split())[:400])
            if status < 500 and status not in passing:
                raise Failure(78, failure[1])
        time.sleep(pause * random.uniform(0.5, 1))
    raise Failure(*failure)

def fetch(secret):
    endpoint, query, headers = env.get(order["endpoint"]), dict(order["query"]), {}
    if not endpoint:
        raise Failure(78, "the node has no %s, so give the job an identity" % order["endpoint"])
    if order["endpoint"] == "MSI_ENDPOINT":
        headers = {"secret": env.get("MSI_SECRET", ""), "Metadata": "true"}
        if env.get("DEFAULT_IDENTITY_CLIENT_ID"):
            query.setdefault("clientid", env["DEFAULT_IDENTITY_CLIENT_ID"])
    vault = parse.urlsplit(secret)
    query["resource"] = "https://" + vault.hostname.split(".", 1)[1]
    url = endpoint + ("&" if "?" in endpoint else "?") + parse.urlencode(query)
    token = ask("the identity endpoint", url, headers, "access_token", (200, 404, 408, 429))
    url = (stand_in + "/" if stand_in else "https://") + vault.hostname + vault.path + "?api-version=7.4"
    value = ask("the vault", url, {"Authorization": "Bearer " + token}, "value", (200, 408, 429))
    if "\0" in value:
        raise Failure(78, "a variable cannot hold its NUL")
    return value

def forms_of(value):
    whole = value.strip()
    lines = [line.strip() for line in whole.split("\n") if len(line.strip()) >= 8]
    escaped = [json.dumps(whole)[1:-1], json.dumps(whole, ensure_ascii=False)[1:-1], parse.quote(whole, safe="~")]
    return [form.encode() for form in [whole] + lines + escaped if form]

def show(data, is_last):
    # What may be the start of a value is held back, and returned.
    starts = [at for form in forms for at in range(max(len(data) - len(form) + 1, 0), len(data))
              if data[at] == form[0] and form.startswith(data[at:])]
    held, shown = len(data) if is_last else min(starts, default=len(data)), 0
    for match in pattern.finditer(data):
        if match.start() < held:
            out.write(data[shown:match.start()] + b"***")
            shown = match.end()
    out.write(data[shown:held])
    out.flush()
    return data[max(shown, held):]

values = {}
for name, secret in order["secrets"].items():
    try:
        values[name] = fetch(secret)
    except Failure as failure:
        out.write(("amlherd: the job cannot get %s from %s: %s\n" % (name, secret, failure.args[1])).encode())
        sys.exit(failure.args[0])
for name in ("MSI_ENDPOINT", "MSI_SECRET", "OBO_ENDPOINT") if stand_in else ():
    env.pop(name, None)
os.environb.update({name.encode(): value.encode() for name, value in values.items()})
forms = sorted({form for value in values.values() for form in forms_of(value)}, key=len, reverse=True)
pattern = re.compile(b"|".join(map(re.escape, forms)) or b"(?!)")

reader, writer = os.pipe()
shell = ["bash", "--norc"] if shutil.which("bash") else ["/bin/sh"]
child = subprocess.Popen(shell + ["-c", command], stdout=writer, stderr=writer)
for name in ("TERM", "INT", "HUP", "QUIT", "USR1", "USR2"):
    signal.signal(getattr(signal, "SIG" + name), lambda number, _: child.send_signal(number))
pending, has_ended = b"", False
while not has_ended:  # The pipe's end is no guide: a process that the command left behind may hold it open.
    has_ended = child.poll() is not None
    is_ready = select.select([reader], [], [], 0 if has_ended else 0.1)[0]
    pending = show(pending + (os.read(reader, 1 << 20) if is_ready else b""), has_ended)
sys.exit(child.returncode if child.returncode >= 0 else 128 - child.returncode)
