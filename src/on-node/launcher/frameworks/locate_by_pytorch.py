# Finds a node's rank in the variables that Azure gives a PyTorch job:
# https://learn.microsoft.com/azure/machine-learning/how-to-train-distributed-gpu

def locate():
    address = (env["MASTER_ADDR"], int(env["MASTER_PORT"])) if len(NODES) > 1 else None
    return int(env.get("RANK", 0)), 1, address
