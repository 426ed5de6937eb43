import type { Framework } from './framework.ts';

/** Azure's variables: https://learn.microsoft.com/azure/machine-learning/how-to-train-distributed-gpu */
export const LOCATE_BY_PYTORCH = `
def locate():
    address = (env["MASTER_ADDR"], int(env["MASTER_PORT"])) if len(NODES) > 1 else None
    return int(env.get("RANK", 0)), 1, address
`;

/** Azure starts one launcher on each node. As in ADS, that runs the script once for each GPU that it finds there. */
export const pytorch: Framework = {
  distribution: () => ({ type: 'pytorch', process_count_per_instance: 1 }),
  python: `${LOCATE_BY_PYTORCH}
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
`,
};
