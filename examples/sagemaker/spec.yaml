# yaml-language-server: $schema=../../specs/ztune.schema.json
#
# Each trial rents a machine. Enter your role, image and bucket in job.yaml.
# Sign in with 'aws sso login', then run:
#
#   ztune check spec.yaml && ztune run spec.yaml
#   ztune best > tuned.json && aws sagemaker create-training-job --cli-input-json file://tuned.json
name: copy
job:
  sagemaker:
    file: job.yaml             # or, to use an existing job, name: my-training-job
    region: us-east-1
parameters:
  block_size: {type: int, low: 64, high: 1048576, log: true, default: 64}
patch:
  # A job from the Python SDK takes its options as hyperparameters instead:
  # fields:
  #   /HyperParameters/block-size: ${{ block_size }}
  command:
    program: dd
    set:
      bs: ${{ block_size }}
objective:
  regex: 'copied, {number} s'
  direction: minimize
trials: 6
parallel: 3
