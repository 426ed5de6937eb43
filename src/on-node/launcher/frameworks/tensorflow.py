# Every node runs the script, with Azure's `TF_CONFIG` rewritten to name a free port on main, and perhaps a chief.

config = json.loads(env.get("TF_CONFIG") or '{"cluster": {"worker": [":0"]}, "task": {"type": "worker", "index": 0}}')
cluster, task = config["cluster"], config["task"]

def locate():
    host, port = cluster["worker"][0].rsplit(":", 1)
    return task["index"] + (len(cluster["worker"]) if task["type"] == "ps" else 0), 1, (host, int(port))

def publish():
    # The launchers have met on the port that Azure gave main.
    return {"AMLHERD_TF_MAIN": "%s:%d" % (main_ip, free_port())}

def run(script):
    cluster["worker"][0] = env.pop("AMLHERD_TF_MAIN")
    if cluster.get("ps"):
        cluster["chief"] = [cluster["worker"].pop(0)]
        if role != "PS":
            task.update(type="worker" if rank else "chief", index=max(rank - 1, 0))
    config["cluster"] = {kind: hosts for kind, hosts in cluster.items() if hosts}
    start(script, TF_CONFIG=json.dumps(config))
