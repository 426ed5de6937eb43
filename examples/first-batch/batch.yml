# Estimates pi by throwing darts, for every combination of a dart count and a seed. It needs only Node:
#   amlherd run examples/first-batch/batch.yml --local
name: first-batch
job:
  code: ./src
  command: node darts.mjs ${{inputs.darts}} ${{inputs.seed}} ${{outputs.estimate}}
  environment:
    image: node:22
  outputs:
    estimate:
      type: uri_folder
matrix:
  darts: [1e4, 1e5, 1e6, 1e7]
  seed: { from: 1, to: 6 }
concurrency: 8
retry: { attempts: 3 }
