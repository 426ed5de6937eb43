# Runs the items of a pack on its node. It needs Python 3.6 and its standard library, and opens no port.
#
#   order    What to run comes in the job's variables: `RunnerOrder` in `core/packs/protocol.ts`. Where Azure has mounted
#            things comes on file 3, a line for each.
#   lanes    Each lane is a thread that runs one item after another, in a copy of the code and a session of its own.
#   journal  What happens is appended to one file on a mounted output, which amlherd reads. Each write closes the file,
#            since a mount stores it only then. No item's output goes there.
#
# An item is begun only once the journal says so, and so never twice: when Azure restarts the job in place, the journal
# tells what is left. `test/support/doubles/simulated-pack.ts` is this program's twin, and one suite tests both.

import base64, contextlib, glob, json, os, re, shutil, signal, subprocess, tempfile, threading, time, zlib

WORK = ".amlherd-items"
SHELL = [shutil.which("bash"), "--norc"] if shutil.which("bash") else ["/bin/sh"]
PLACEHOLDER = re.compile(r"\$\{\{\s*((?:inputs|outputs)\.\w+)\s*\}\}")
TAIL_BYTES = {"measured": 4096, "failed": 16384}

env = dict(os.environ)
del env["AMLHERD_PACK_RUNNER"]
parts = [env.pop(name) for name in sorted(env) if name.startswith("AMLHERD_PACK_ORDER_")]
order = json.loads(zlib.decompress(base64.b64decode("".join(parts))).decode())
with open(3, "rb") as given:
    mounts = dict(os.fsdecode(line).split("=", 1) for line in given.read().splitlines())
home = mounts.pop("outputs.amlherd_pack")
env.pop("AZURE_ML_OUTPUT_amlherd_pack", None)
pack_run = env.pop("MLFLOW_RUN_ID", "")

def native(text):  # The locale may be ASCII, and the item must get UTF-8 all the same.
    return os.fsdecode(text.encode("utf-8", "replace"))

def now():
    return int(time.time() * 1000)

def give_up(status, what):
    print("amlherd: the job cannot get " + what, flush=True)
    os._exit(status)

def insist(action):
    for pause in (1, 2, 4, 8):
        try:
            return action()
        except OSError:
            time.sleep(pause)
    return action()

class Journal:
    def __init__(self, path):
        self.path, self.earlier = path, []
        try:
            with open(path, "rb") as file:
                self.text = file.read()
        except FileNotFoundError:
            self.text = b""
        for line in self.text.splitlines():
            try:
                self.earlier.append(json.loads(line.decode()))
            except ValueError:  # The node was lost in the middle of it.
                pass

    def put(self, mode, data):
        with open(self.path, mode) as file:
            file.write(data)

    def add(self, reports):
        lines = "".join(json.dumps(dict(report, at=now())) + "\n" for report in reports).encode()
        if self.text and not self.text.endswith(b"\n"):
            lines = b"\n" + lines
        self.text += lines
        try:
            self.put("ab", lines)
        except OSError:  # A mount may not take appends.
            try:
                insist(lambda: self.put("wb", self.text))
            except OSError as error:
                give_up(75, "its journal written: %s" % error)

def gpus_of_lanes():
    each, most = order.get("gpus"), order.get("parallel")
    if not each:
        return [None] * (most or 1)
    if "CUDA_VISIBLE_DEVICES" in env:
        gpus = [gpu for gpu in env["CUDA_VISIBLE_DEVICES"].replace(" ", "").split(",") if gpu not in ("", "-1")]
    else:
        try:
            listed = subprocess.check_output(["nvidia-smi", "-L"]).splitlines()
        except FileNotFoundError:
            listed = []
        except subprocess.CalledProcessError as error:
            give_up(75, "its GPUs listed: %s" % error)
        gpus = [str(number) for number in range(sum(line[:1].isalnum() for line in listed))]
    if len(gpus) < each:
        give_up(78, "enough GPUs: an item needs %d, and the node has %d" % (each, len(gpus)))
    return [",".join(gpus[at:at + each]) for at in range(0, len(gpus) - each + 1, each)][:most]

def kill(send, pid):
    try:
        send(pid, signal.SIGKILL)
        return True
    except OSError:
        return False

def kill_session(leader):  # Programs such as `timeout` leave their process group, but not their session.
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else [])):
        try:
            if os.getsid(pid) == leader:
                found.append(pid)
        except OSError:  # It has just ended.
            pass
    for pid in found:  # A launcher may give its workers sessions of their own.
        for path in glob.glob("/proc/%d/task/*/children" % pid):
            with contextlib.suppress(OSError), open(path) as file:
                found += [child for child in map(int, file.read().split()) if child not in found]
    return any([kill(os.killpg, leader)] + [kill(os.kill, pid) for pid in found])

def start_watchdog():  # It is told each item's session, and kills those that are left when we die, in whatever way.
    reader, writer = os.pipe()
    if os.fork():
        os.wait()
        os.close(reader)
        return writer
    os.setsid()
    if os.fork():  # As no child of ours, it is spared by whoever kills our whole tree.
        os._exit(0)
    os.close(writer)
    sessions = set()
    for line in open(reader):
        sessions ^= {int(line)}
    for leader in sessions:
        kill_session(leader)
    os._exit(0)

def mlflow(call, body):  # The job's own token and server: https://mlflow.org/docs/latest/rest-api.html
    from urllib import request
    server = re.sub(r"^azureml:", "https:", env.get("MLFLOW_TRACKING_URI", "")).split("?")[0].rstrip("/")
    token = env.get("MLFLOW_TRACKING_TOKEN") or env.get("AZUREML_RUN_TOKEN", "")
    headers = {"Authorization": "Bearer " + token, "Content-Type": "application/json"}
    asked = request.Request(server + "/api/2.0/mlflow/runs/" + call, json.dumps(body).encode(), headers)
    opener = request.build_opener(request.ProxyHandler(None if server.startswith("https:") else {}))
    return insist(lambda: json.loads(opener.open(asked, timeout=20).read().decode()))

def open_run(item):
    tags = [{"key": "mlflow.parentRunId", "value": pack_run}, {"key": "mlflow.runName", "value": item["name"]}]
    body = {"experiment_id": env.get("MLFLOW_EXPERIMENT_ID"), "run_name": item["name"], "start_time": now(), "tags": tags}
    return mlflow("create", body)["run"]["info"]["run_id"]

def close_run(run, has_succeeded):
    try:
        mlflow("update", {"run_id": run, "status": "FINISHED" if has_succeeded else "FAILED", "end_time": now()})
    except Exception as error:  # What the item logged is there all the same.
        print("amlherd: the MLflow run %s stays open: %s" % (run, error), flush=True)

def copy_files(source, target):
    for name in os.listdir(source):
        path = os.path.join(source, name)
        if os.path.isdir(path) and name != WORK and not os.path.islink(path):
            os.makedirs(os.path.join(target, name), exist_ok=True)
            copy_files(path, os.path.join(target, name))
        elif os.path.isfile(path):
            copy = shutil.copyfile(path, os.path.join(target, name))
            if os.access(path, os.X_OK) and not copy.startswith(home):
                shutil.copymode(path, copy)

def tail(path, length):
    try:
        with open(path, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - length))
            return {"text": file.read(length).decode("utf-8", "replace"), "isAll": size <= length}
    except OSError:
        return None

def execute(item, command, report, **launch):
    began = time.monotonic()
    child = subprocess.Popen(SHELL + ["-c", command], stdin=subprocess.DEVNULL, start_new_session=True, **launch)
    os.write(watchdog, b"%d\n" % child.pid)
    limit = "limitMs" in item and threading.Timer(item["limitMs"] / 1000, kill_session, [child.pid])
    if limit:
        limit.start()
    status = child.wait()
    report.update(ms=int((time.monotonic() - began) * 1000), exitCode=status if status >= 0 else 128 - status)
    if limit:
        limit.cancel()
    if kill_session(child.pid):  # What it left behind may hold files open.
        time.sleep(0.2)
    os.write(watchdog, b"%d\n" % child.pid)
    if limit and status == -signal.SIGKILL and report["ms"] >= item["limitMs"]:
        report["limitMs"] = item["limitMs"]
    elif report["exitCode"] - 128 in (signal.SIGKILL, signal.SIGTERM):
        time.sleep(2)  # If the whole job is being stopped, we are next, and this was no failure of the item's.

def run(item, gpus, report):
    folder, kept = os.path.join(work, str(item["item"])), os.path.join(home, str(item["item"]))
    log, places = os.path.join(kept, "user_logs", "std_log.txt"), dict(mounts)
    variables = {**env, **{native(name): native(value) for name, value in item["variables"].items()}, "PWD": folder}
    for name, path in item["outputs"].items():
        place = mounts["outputs." + name] + "/" + native(path)
        os.makedirs(os.path.dirname(place), exist_ok=True)
        places["outputs." + name] = variables["AZURE_ML_OUTPUT_" + name] = place.rstrip("/")
    if gpus:
        variables["CUDA_VISIBLE_DEVICES"] = gpus
    if order.get("mlflow"):
        variables["MLFLOW_RUN_ID"] = report["run"] = open_run(item)
    os.makedirs(os.path.dirname(log), exist_ok=True)
    os.makedirs(os.path.join(folder, "outputs"))
    try:
        copy_files(".", folder)
        command = PLACEHOLDER.sub(lambda found: places.get(found.group(1), found.group(0)), native(item["command"]))
        with open(log, "wb") as output:
            execute(item, command, report, cwd=folder, env=variables, stdout=output, stderr=output)
        for name in ("outputs", "logs"):  # Azure keeps these two folders of a job.
            if os.path.isdir(os.path.join(folder, name)) and os.listdir(os.path.join(folder, name)):
                os.makedirs(os.path.join(kept, name), exist_ok=True)
                copy_files(os.path.join(folder, name), os.path.join(kept, name))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    if "run" in report:
        close_run(report["run"], report["exitCode"] == 0)
    if report["exitCode"] != 0:
        report["log"] = (tail(log, TAIL_BYTES["failed"]) or {}).get("text")
        return
    for path in order.get("measured", []):
        first, _, rest = native(path).partition("/")
        place = os.path.join(places["outputs." + first], rest).rstrip("/") if first in item["outputs"] else os.path.join(kept, native(path))
        report.setdefault("tails", {})[path] = tail(place, TAIL_BYTES["measured"])

def take_next(reports):
    item = waiting.pop(0) if waiting else None
    reports += [{"event": "began", "item": item["item"]}] if item else []
    return item

def lane(item, gpus):
    while item:
        report = {"event": "ended", "item": item["item"]}
        try:
            run(item, gpus, report)
        except Exception as error:
            report["trouble"] = "%s: %s" % (type(error).__name__, error)
        with lock:
            reports = [report]
            item = take_next(reports)
            journal.add(reports)

def hand_back():
    with lock:
        if waiting:
            del waiting[:]
            journal.add([{"event": "closed"}])

def items_that(event):
    return {report.get("item") for report in journal.earlier if report["event"] == event}

watchdog, lock, lanes = start_watchdog(), threading.Lock(), gpus_of_lanes()
journal = Journal(os.path.join(home, "journal.jsonl"))
os.makedirs(WORK, exist_ok=True)
work = os.path.abspath(tempfile.mkdtemp(dir=WORK))
begun = items_that("began")
waiting = [] if items_that("closed") else [item for item in order["items"] if item["item"] not in begun]
cut_off = sorted(begun - items_that("ended") - items_that("interrupted"))
opening = [{"event": "opened", "lanes": len(lanes)}] + [{"event": "interrupted", "item": item} for item in cut_off]
threads = [threading.Thread(target=lane, args=(take_next(opening), gpus)) for gpus in lanes]
journal.add(opening)
print("amlherd: this job is a pack. `amlherd logs BATCH ITEM` shows the log of each item in it.", flush=True)
closing = threading.Timer(order["beginWithinMs"] / 1000, hand_back)
for thread in [closing] + threads:
    thread.start()
for thread in threads:
    thread.join()
closing.cancel()
