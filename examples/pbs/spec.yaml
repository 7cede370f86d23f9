# yaml-language-server: $schema=../../specs/ztune.schema.json
#
# Copy this folder to a file system that the nodes share. Then run this there, on a login node:
#
#   ztune check spec.yaml && ztune run spec.yaml
#   ztune best > tuned.pbs && qsub tuned.pbs
name: copy
job:
  pbs:
    script: job.pbs
    walltime: auto             # once a trial completes, requests minutes, not the script's hour
    # ssh: login.example.org   # to run ztune on your own machine
    # workdir: /scratch/me     # a shared folder on the cluster
parameters:
  block_size: {type: int, low: 64, high: 1048576, log: true, default: 64}
patch:
  command:
    program: dd
    set:
      bs: ${{ block_size }}
objective:
  regex: 'copied, {number} s'
  direction: minimize
trials: 6
parallel: 3
