# A Dask scheduler and two workers count primes. With Dask installed: amlherd run cluster.yml --local
kind: distributed
code: ./src
spec:
  cluster:
    kind: dask
    spec:
      image: ghcr.io/dask/dask:latest
      main: {}
      worker:
        replicas: 2
        config:
          startOptions: [--nthreads 1]
  runtime:
    spec:
      entryPoint: primes.py
      args: [--below, 200000]
