# Forecasts each store's sales, and merges the forecasts. It needs only Node:
#   amlherd run examples/store-forecast/batch.yml --local
# Change one file in sales/ and run it again: only that store and the merge run. Change nothing, and nothing runs.
name: store-forecast
reuse: true
stages:
  forecast:
    job:
      code: ./src
      command: node forecast.mjs ${{inputs.sales}} ${{outputs.forecast}}
      environment: &node { image: "node:22" }
      inputs:
        sales: { type: uri_file, path: "./sales/${{params.store}}" }
      outputs:
        forecast: { type: uri_folder, path: "azureml://datastores/workspaceblobstore/paths/forecasts/${{name}}/" }
    matrix:
      store: { files: ./sales }

  merge:
    job:
      code: ./src
      command: node merge.mjs ${{inputs.manifest}} ${{inputs.forecasts}} ${{outputs.merged}}
      environment: *node
      inputs:
        manifest: { type: uri_file, path: "${{stages.forecast.manifest}}" }
        forecasts: { type: uri_folder, path: "azureml://datastores/workspaceblobstore/paths/forecasts/" }
      outputs:
        merged: { type: uri_folder }
