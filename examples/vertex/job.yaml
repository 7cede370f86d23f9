# This example job copies 64 MiB and prints how long that took. To get this file for your own job,
# run 'gcloud ai custom-jobs describe ID'.
displayName: copy
jobSpec:
  workerPoolSpecs:
  - machineSpec:
      machineType: n1-standard-4
    replicaCount: '1'
    containerSpec:
      imageUri: debian:12
      command: [dd]
      args: [if=/dev/zero, of=/dev/null, bs=64, count=64M, iflag=count_bytes]
  scheduling:
    timeout: 600s
