# The launcher is the program that every node of a cluster runs, in Python 3.6 and its standard library. This is its
# first part. `core/job/cluster/launcher.ts` joins the parts into one program, so they share their names.
#
#   locate   Azure's variables give the node its rank, and so its role, and a port on main.
#   meet     Each node connects to that port and says which job it belongs to. Once all have, main replies.
#   run      The connections stay open: one that closes unannounced is a node that died.
#   end      When main's script ends, main tells the others. A failure is told to all, and all exit with its status.
#
# The meeting place is a socket that dies with the attempt, so a retry finds nothing stale. `failed-node.ts` reads
# the lines that `say` writes.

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
