// The program that every node of a cluster runs, in Python 3.6 and its standard library.
//
//   locate   Azure's variables give the node its rank, and so its role, and a port on main.
//   meet     Each node connects to that port and says which job it belongs to. Once all have, main replies.
//   run      The connections stay open: one that closes unannounced is a node that died.
//   end      When main's script ends, main tells the others. A failure is told to all, and all exit with its status.
//
// The meeting place is a socket that dies with the attempt, so a retry finds nothing stale. `failed-node.ts` reads
// the lines that `say` writes.

const NODE = String.raw`
import fcntl, json, os, queue, re, shlex, signal, socket, subprocess, sys, threading, time

env = os.environ
del env["AMLHERD_LAUNCHER"]
NODES = [(role["name"] + ("_%d" % n if at else ""), role["env"])
         for at, role in enumerate(json.loads(env.pop("AMLHERD_ROLES"))) for n in range(role["replicas"])]
JOB = env.get("AZUREML_RUN_ID")
events, children, peers = queue.Queue(), [], {}

class Failure(Exception):
    def __init__(self, what, status=1, of=None):
        self.report = {"rank": rank if of is None else of, "what": what, "status": status}

def say(of, what):
    line = "amlherd: node %s (rank %d) %s\n" % (" ".join(NODES[of // per_node][0].split()), of, what)
    os.write(1, (("\n" if children else "") + line).encode(errors="surrogateescape"))

def in_background(work):
    threading.Thread(target=work, daemon=True).start()

def free_port(usual=0):
    # Clusters on loopback share a machine, so none of them may have the usual port.
    with socket.socket() as probe:
        try:
            probe.bind((main_ip, 0 if main_ip.startswith("127.") else usual))
        except OSError:
            probe.bind((main_ip, 0))
        return probe.getsockname()[1]

def fetch_code():
    def git(*args):
        try:
            return subprocess.check_output(("git",) + args, env=dict(env, GIT_TERMINAL_PROMPT="0")).decode().strip()
        except (OSError, subprocess.CalledProcessError):
            raise Failure("could not get its code: git %s did not work" % args[0])
    branch, commit = env.get("OCI__RUNTIME_GIT_BRANCH"), env.get("OCI__RUNTIME_GIT_COMMIT")
    with open(".amlherd-fetch", "a") as lock:  # The processes of one node share its folder.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(".git"):
            git("init", "-q")
            refs = ["--tags", "+refs/heads/*:refs/remotes/origin/*"] if commit else ["--depth=1", branch or "HEAD"]
            git("fetch", "-q", refs[0], "--", env["OCI__RUNTIME_URI"], refs[1])
            git("checkout", "-q", "-f", "--detach", commit or "FETCH_HEAD")
    return git("rev-parse", "HEAD")

def find_script():
    # Code that ADS would have in /code is in the working directory if it was uploaded or fetched, else in the image.
    written, home = sys.argv[1], env.get("OCI__CODE_DIR") or "/code"
    within = os.path.relpath(written, home) if written.startswith(home.rstrip("/") + "/") else written
    folder = next((each for each in (os.getcwd(), home) if os.path.exists(os.path.join(each, within))), os.getcwd())
    os.chdir(folder)
    paths = [os.path.join(folder, each) for each in env.get("OCI__RUNTIME_PYTHON_PATH", "").split(":") if each]
    env.update(OCI__CODE_DIR=folder, PYTHONPATH=":".join(filter(None, paths + [folder, env.get("PYTHONPATH")])))
    return ["bash" if within.endswith(".sh") else sys.executable, os.path.join(folder, within)] + sys.argv[2:]
`;

const MEETING = String.raw`
def send(connection, message):
    try:
        connection.sendall(json.dumps(message).encode() + b"\n")
    except OSError:
        pass  # Its reader reports the loss.

def tell_all(message):
    for connection in peers.values():
        send(connection, message)

def messages(connection):
    # Probes notice a machine that vanished without closing anything.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_KEEPIDLE"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
    try:
        for line in connection.makefile("rb"):
            yield dict(json.loads(line.decode()))
    except (OSError, ValueError, TypeError):
        pass

def listen_to(peer, incoming):
    for message in incoming:
        events.put(dict(message, peer=peer))
        if "left" in message:
            return
    events.put(Failure("was lost", of=peer).report)

def greet(connection):
    incoming = messages(connection)
    hello = next(incoming, {})
    if hello.get("job") != JOB or hello.get("rank") not in range(1, size):
        return connection.close()
    events.put({"joined": hello["rank"], "commit": hello.get("commit"), "connection": connection})
    listen_to(hello["rank"], incoming)

def host(address, commit):
    server = socket.socket()
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind((address[0] if address[0].startswith("127.") else "", address[1]))
    server.listen(size)
    def accept():
        while True:
            threading.Thread(target=greet, args=(server.accept()[0],), daemon=True).start()
    in_background(accept)
    deadline = time.monotonic() + timeout
    while len(peers) < size - 1:
        event = next_event(deadline)
        if not event:
            raise Failure("never joined in %gs" % timeout, of=min(set(range(1, size)) - set(peers)))
        peers[event["joined"]] = event["connection"]
        if event["commit"] != commit:
            raise Failure("fetched another commit than main did", of=event["joined"])
    return peers[1].getsockname()[0]

def join(address, commit):
    deadline = time.monotonic() + timeout
    while 0 not in peers:
        try:
            connection = socket.create_connection(address, 5)
            if connection.getsockname() != connection.getpeername():  # On loopback, TCP can answer its own call.
                peers[0] = connection
            else:
                connection.close()
        except OSError:
            if time.monotonic() > deadline:
                raise Failure("never joined in %gs" % timeout, of=0)
            time.sleep(0.1)
    connection.settimeout(None)
    env["OCI__WORKER_IP"] = connection.getsockname()[0]
    send(connection, {"job": JOB, "rank": rank, "commit": commit})
    in_background(lambda: listen_to(0, messages(connection)))
    welcome = next_event(time.monotonic() + timeout + 30)
    if not welcome:
        raise Failure("never joined in %gs" % timeout, of=0)
    return welcome["variables"]
`;

const SUPERVISION = String.raw`
def oom_kills():
    try:
        return re.findall(r"oom_kill \d+", open("/proc/vmstat").read())
    except OSError:
        return []

def start(command, serves=False, **variables):
    # A process that serves has no end of its own: it is stopped when main's script ends.
    child, kills = subprocess.Popen(command, env=dict(env, **variables)), oom_kills()
    child.serves = serves
    children.append(child)
    def watch():
        status = child.wait()
        if status == -9 and oom_kills() != kills:
            events.put(Failure("ran out of memory", 137).report)
        elif status < 0:  # Status 137 would pass for a lack of memory, which is not retried.
            events.put(Failure("was killed by signal %d" % -status, 1 if rank else 128 - status).report)
        elif status:
            events.put(Failure("exited with status %d" % status, status).report)
        else:
            events.put({"finished": child})
    in_background(watch)
    return child

def next_event(deadline=None):
    try:
        event = events.get(timeout=deadline and max(deadline - time.monotonic(), 0))
    except queue.Empty:
        return None
    if "what" in event:
        raise Failure(event["what"], event["status"], event["rank"])
    return event

def supervise():
    working = {child for child in children if not child.serves}
    staying, deadline, is_over = set(peers), None, False
    while not is_over or working or (rank == 0 and staying):
        if (rank == 0 or not peers) and not working and not is_over:
            tell_all({"over": True})
            is_over, deadline = True, time.monotonic() + grace + 30
            continue
        event = next_event(deadline)
        if not event and not is_over:
            raise Failure("stopped serving before main had ended")
        if not event:
            return print("amlherd: main has ended, so what still runs here is stopped", flush=True)
        if "left" in event:
            staying.discard(event["peer"])
        elif "over" in event:
            is_over, deadline = True, time.monotonic() + grace
        elif not event["finished"].serves:
            working.discard(event["finished"])
        elif rank == 0:  # The script has shut its cluster down.
            tell_all({"over": True})
        elif not is_over:
            deadline = time.monotonic() + 10

def stop_children(patience):
    for child in children:
        child.terminate()
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline and any(child.returncode is None for child in children):
        time.sleep(0.02)
    for child in children:
        child.kill()

def interrupted(number, _):
    raise Failure("was stopped by signal %d" % number, 128 + number)
`;

const MAIN = `
rank, per_node, address = locate()
size = len(NODES) * per_node
name, variables = NODES[rank // per_node]
env.update(variables, AMLHERD_NODE=name)
role, options = env["OCI__MODE"], shlex.split(env.get("OCI__START_ARGS", ""))
timeout, grace = float(env.get("OCI__TIMEOUT") or 600), float(env.get("POST_PROCESSING_WAIT") or 10)
say(rank, "starts")
try:
    signal.signal(signal.SIGTERM, interrupted)
    commit = env.get("OCI__RUNTIME_TYPE") == "git" and fetch_code()
    script = find_script()
    if rank and address:
        env.update(join(address, commit))
    else:
        main_ip = host(address, commit) if address and size > 1 else "127.0.0.1"
        shared = {} if rank else dict(publish(), OCI__MAIN_IP=main_ip)
        tell_all({"variables": shared})
        env.update(shared)
    run(script)
    supervise()
    if rank:
        tell_all({"left": True})
    stop_children(2)
except Failure as failure:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    report = failure.report
    tell_all(report)
    stop_children(2)
    say(report["rank"], report["what"])
    if report["rank"] != rank and not report["what"].startswith("never"):
        time.sleep(5)  # Azure reports the first process to exit, which should be the one at fault.
    sys.exit(report["status"])
`;

/** The whole program, around a framework's part. */
export const launcher = (framework: string): string => [NODE, MEETING, SUPERVISION, framework, MAIN].join('');
