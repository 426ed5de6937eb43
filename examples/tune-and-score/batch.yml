# Searches for a model, retrains the winner if it is good enough, scores the data in shards, and reports. It needs only Node:
#   amlherd run examples/tune-and-score/batch.yml --local
# Add --set 'stages.retrain.when=stages.search.best.metric > 0.999' to see the gate close.
name: tune-and-score
retry: 2
stages:
  search:
    job:
      code: ./src
      command: node train.mjs ${{inputs.threshold}} ${{inputs.fold}}
      environment: &node { image: "node:22" }
    matrix: { threshold: [0.3, 0.5, 0.7], fold: [0, 1] }
    metric: { name: accuracy, goal: maximize, regex: 'accuracy=(\S+)', mean_over: [fold] }

  retrain:
    when: stages.search.best.metric > 0.8
    job:
      code: ./src
      command: node train.mjs ${{stages.search.best.params.threshold}} all ${{outputs.model}}
      environment: *node
      outputs:
        # With a name, the output is registered as a version of that model.
        model: { type: custom_model, name: churn }

  score:
    job:
      code: ./src
      command: node score.mjs ${{inputs.model}} ${{inputs.shard}} ${{outputs.scores}}
      environment: *node
      inputs:
        model: { type: custom_model, path: "${{stages.retrain.outputs.model}}" }
      outputs:
        scores: { type: uri_folder, path: "azureml://datastores/workspaceblobstore/paths/scores/${{name}}/" }
    matrix: { shard: { from: 0, to: 2 } }

  report:
    job:
      code: ./src
      command: node report.mjs ${{inputs.manifest}} ${{inputs.scores}} ${{stages.search.best.metric}} ${{outputs.report}}
      environment: *node
      inputs:
        manifest: { type: uri_file, path: "${{stages.score.manifest}}" }
        scores: { type: uri_folder, path: "azureml://datastores/workspaceblobstore/paths/scores/" }
      outputs:
        report: { type: uri_folder }
