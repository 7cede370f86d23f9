# Your own job's is what 'az ml job show --name NAME' prints. This one copies 64 MiB, and says how
# long that took.
type: command
name: copy
command: dd if=/dev/zero of=/dev/null bs=${{inputs.block_size}} count=64M iflag=count_bytes
inputs:
  block_size: 64
environment: azureml:my-environment:1
compute: azureml:my-cluster
limits:
  timeout: 600
