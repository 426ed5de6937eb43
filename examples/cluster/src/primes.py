import argparse
import math

from distributed import Client


def count_primes(numbers):
    return sum(all(n % d for d in range(2, math.isqrt(n) + 1)) for n in numbers)


parser = argparse.ArgumentParser()
parser.add_argument("--below", type=int)
numbers = range(2, parser.parse_args().below)

with Client() as client:  # The launcher has set DASK_SCHEDULER_ADDRESS.
    parts = client.map(count_primes, [numbers[first::41] for first in range(41)])
    print(f"primes={sum(client.gather(parts))} workers={len(client.nthreads())}")
