# yaml-language-server: $schema=../../specs/ztune.schema.json
#
# Each trial rents a machine. Enter your workspace below, and your environment and cluster in
# job.yaml. Sign in with 'az login', then run:
#
#   ztune check spec.yaml && ztune run spec.yaml
#   ztune best > tuned.json
#   workspace=$(az ml workspace show -g my-group -n my-workspace --query id -o tsv)
#   az rest -m put -u "$workspace/jobs/copy-tuned?api-version=2024-04-01" -b @tuned.json
name: copy
job:
  azureml:
    file: job.yaml             # or, to use an existing job, name: calm_boot_1a2b3c
    subscription: 00000000-0000-0000-0000-000000000000
    resource_group: my-group
    workspace: my-workspace
parameters:
  block_size: {type: int, low: 64, high: 1048576, log: true, default: 64}
patch:
  fields:
    /properties/inputs/block_size/value: ${{ block_size }}
objective:
  regex: 'copied, {number} s'
  direction: minimize
trials: 6
parallel: 3
