# yaml-language-server: $schema=../../specs/ztune.schema.json
#
# Each trial rents a machine. Enter your project below. Sign in with 'gcloud auth login', then run:
#
#   ztune check spec.yaml && ztune run spec.yaml
#   ztune best | jq .jobSpec > tuned.json
#   gcloud ai custom-jobs create --region us-central1 --display-name copy-tuned --config tuned.json
name: copy
job:
  vertex:
    file: job.yaml             # or, to use an existing job's id, name: '1234567890123456789'
    project: my-project
    region: us-central1
parameters:
  block_size: {type: int, low: 64, high: 1048576, log: true, default: 64}
  machine: {type: categorical, choices: [n1-standard-4, n2-standard-4], default: n1-standard-4}
patch:
  fields:
    /jobSpec/workerPoolSpecs/0/machineSpec/machineType: ${{ machine }}
  command:
    program: dd
    set:
      bs: ${{ block_size }}
objective:
  regex: 'copied, {number} s'
  direction: minimize
trials: 6
parallel: 3
