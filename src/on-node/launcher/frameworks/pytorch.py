# Runs the script once for each GPU of the node. This follows `locate_by_pytorch.py`.

def count_gpus():
    if "CUDA_VISIBLE_DEVICES" in env:
        return len(env["CUDA_VISIBLE_DEVICES"].split(","))
    try:
        return subprocess.check_output(["nvidia-smi", "-L"]).count(b"UUID: GPU")
    except (OSError, subprocess.CalledProcessError):
        return 0

def publish():
    each = int(env.get("SLOTS") or count_gpus() or 1)
    return {"MASTER_ADDR": main_ip, "MASTER_PORT": str(free_port(29400)),
            "LOCAL_WORLD_SIZE": str(each), "WORLD_SIZE": str(size * each)}

def run(script):
    each = int(env["LOCAL_WORLD_SIZE"])
    for local in range(each):
        start(script, NODE_RANK=str(rank), RANK=str(rank * each + local), LOCAL_RANK=str(local))
