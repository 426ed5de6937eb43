# Only older sources show Azure naming main to MPI jobs. If it does not, `mpirun` alone holds the nodes together.

def locate():
    host, _, port = env.get("AZ_BATCH_MASTER_NODE", "").partition(":")
    per_node = int(env.get("OMPI_COMM_WORLD_SIZE", len(NODES))) // len(NODES)
    return int(env.get("OMPI_COMM_WORLD_RANK", 0)), per_node, (host, int(port)) if port else None

def publish():
    return {}

def run(script):
    start(script)
