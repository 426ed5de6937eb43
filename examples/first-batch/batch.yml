# Searches for the learning rate and width at which a small neural network best tells two spirals apart.
# It needs only Node:
#   amlherd run examples/first-batch/batch.yml --local
name: first-batch
job:
  code: ./src
  command: node train.mjs ${{inputs.lr}} ${{inputs.width}} ${{outputs.model}}
  environment:
    image: node:22
  outputs:
    model:
      type: uri_folder
matrix:
  lr: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3]
  width: [4, 8, 16, 32]
metric:
  name: val_loss
  goal: minimize
  regex: 'val_loss=(\S+)'
  also:
    - { name: accuracy, regex: 'accuracy=(\S+)' }
concurrency: 8
retry: { attempts: 3 }
