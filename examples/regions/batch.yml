# Tries trading rules on a price history, in whichever of three regions has room. It needs only Node:
#   amlherd run examples/regions/batch.yml --local
# To rehearse one region's outage while another is out of quota, add:
#   --faults lab-eu:outage=unreachable:3s-15s,lab-us:outage=quota
name: regions
job:
  code: ./src
  command: node backtest.mjs ${{inputs.prices}} ${{inputs.window}} ${{inputs.margin}} ${{outputs.trades}}
  environment:
    image: node:22
  inputs:
    prices: { type: uri_file, path: ./prices/daily.csv }
  outputs:
    trades: { type: uri_folder }
targets:
  - { compute: azureml:cpu, slots: 2, price: 0.19 }
  - { workspace: lab-eu, compute: azureml:cpu, slots: 2, price: 0.22 }
  - { workspace: research-us/lab-us, compute: azureml:cpu, slots: 2, price: 0.17 }
matrix:
  window: [2, 3, 5, 8]
  margin: [0, 0.01, 0.02, 0.04]
metric:
  name: profit
  goal: maximize
  regex: 'profit=(\S+)'
budget: { cost: 5 }
