# Scores 5,000 reviews, each as an item of its own, in a few dozen jobs.
#
#   node examples/many-files/write-reviews.mjs
#   amlherd run examples/many-files/batch.yml --local
name: many-files
job:
  command: awk -f score.awk ${{inputs.reviews}}/${{inputs.review}}.txt
  code: ./src
  environment: azureml://registries/azureml/environments/sklearn-1.5/labels/latest
  inputs:
    # One mount for all. An input for each file would keep the items from sharing a job.
    reviews: { type: uri_folder, path: ./reviews }
matrix:
  review: { from: 1, to: 5000, step: 1 }
metric: { name: score, goal: maximize, regex: 'score=(\S+)' }
pack: auto
concurrency: 4
