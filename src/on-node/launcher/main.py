# The launcher's last part, which follows the framework's and runs it.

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
