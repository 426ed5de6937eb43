# Main runs the scheduler, and then the script once every worker has joined. This follows `locate_by_pytorch.py`.

AWAIT_WORKERS = """
import os, sys, time
from distributed import Client
with Client(timeout=float(sys.argv[2])) as client:
    while len(set(client.run(os.getenv, "RANK", on_error="ignore").values())) < int(sys.argv[1]):
        time.sleep(0.2)
"""

def option(flag):
    words = [word for each in options for word in each.split("=", 1)]
    return dict(zip(words, words[1:])).get(flag)

def publish():
    port = free_port(int(option("--port") or env.get("SCHEDULER_PORT") or 8786))
    address = "%s://%s:%d" % ("tls" if option("--tls-key") else "tcp", main_ip, port)
    return {"SCHEDULER_IP": main_ip, "SCHEDULER_PORT": str(port), "DASK_SCHEDULER_ADDRESS": address}

def serve(program, ip, dashboard_port, *last):
    host = [] if option("--interface") or option("--listen-address") else ["--host", ip]
    defaults = host + ["--dashboard-address", "%s:%d" % (ip, dashboard_port)]
    start([sys.executable, "-m", "distributed.cli." + program] + defaults + options + list(last), serves=True)

def run_worker():
    older = {"OCI__NANNY_PORT": "--nanny-port", "OCI__WORKER_PORT": "--worker-port", "OCI__WORKER_TIMEOUT": "--death-timeout"}
    options[:0] = ["%s=%s" % (flag, env[name]) for name, flag in older.items() if env.get(name)]
    # A nanny would hide a worker's death by starting another.
    wants_nanny = any(re.match("--(nanny|nworkers|nprocs|lifetime)", each) for each in options)
    serve("dask_worker", env["OCI__WORKER_IP"], 0, "--nanny" if wants_nanny else "--no-nanny", env["DASK_SCHEDULER_ADDRESS"])

def run(script):
    if role != "MAIN":
        return run_worker()
    serve("dask_scheduler", main_ip, free_port(8787), "--port", env["SCHEDULER_PORT"])
    tls = {"--tls-ca-file": "CA_FILE", "--tls-cert": "CLIENT__CERT", "--tls-key": "CLIENT__KEY"}
    env.update({"DASK_DISTRIBUTED__COMM__TLS__" + key: option(flag) for flag, key in tls.items() if option(flag)})
    start([sys.executable, "-c", AWAIT_WORKERS, str(size - 1), str(timeout + 30)])
    if not next_event(time.monotonic() + timeout):
        raise Failure("waited %gs for Dask's workers in vain" % timeout)
    children.pop()
    start(script)
