# Fine-tunes a small model with a low-rank adapter, on whichever of two clusters has room. It needs only Node:
#   HF_TOKEN=anything amlherd run examples/shared-gpus/batch.yml --local
name: finetune
job:
  code: ./src
  command: node finetune.mjs ${{inputs.rank}} ${{inputs.lr}} ${{outputs.adapter}}
  environment:
    image: node:22
  outputs:
    adapter:
      type: uri_folder
secrets:
  HF_TOKEN: https://team-vault.vault.azure.net/secrets/hf-token
targets:
  - { compute: azureml:spot-a100, slots: 4 }
  - { compute: azureml:dedicated-a100, slots: 2 }
matrix:
  rank: [1, 2, 4]
  lr: [0.003, 0.03]
metric:
  name: val_loss
  goal: minimize
  regex: 'val_loss=(\S+)'
