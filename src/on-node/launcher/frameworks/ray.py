# Azure has started the cluster, and runs this on its head alone.

def locate():
    return 0, 1, None

def publish():
    return {}

def run(script):
    start(script)
