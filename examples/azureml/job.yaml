# This example job copies 64 MiB and prints how long that took. To get this file for your own job,
# run 'az ml job show --name NAME'.
type: command
name: copy
command: dd if=/dev/zero of=/dev/null bs=${{inputs.block_size}} count=64M iflag=count_bytes
inputs:
  block_size: 64
environment: azureml:my-environment:1
compute: azureml:my-cluster
limits:
  timeout: 600
