# yaml-language-server: $schema=ztune.schema.json
# Tunes NCCL's variables for the bus bandwidth of an MPIJob that runs nccl-tests' all_reduce_perf.
# Give the job as many nodes as you train on. Then try the best settings on the training job,
# because each CTA (GPU thread block) that NCCL uses is one fewer for the model.
# A value of null lets NCCL choose.
job:
  kubernetes:
    name: nccl-tests

parameters:
  # These values need NCCL 2.24. For earlier versions, write Ring and Tree.
  algorithm: {choices: [null, 'allreduce:ring', 'allreduce:tree'], default: null}
  # LL128 is left out, because it can corrupt data where NCCL would not choose it itself.
  protocol: {choices: [null, Simple], default: null}
  min_ctas: {choices: [null, 8, 16, 32], default: null}
  buffer_mib: {choices: [1, 2, 4, 8, 16], default: 4}
  # The next two matter only between nodes, and queue_pairs only on InfiniBand or RoCE.
  queue_pairs: {choices: [1, 2, 4, 8], default: 1}
  cross_nic: {choices: [0, 1, 2], default: 2}

patch:
  env:
    NCCL_ALGO: ${{ algorithm }}
    NCCL_PROTO: ${{ protocol }}
    NCCL_MIN_CTAS: ${{ min_ctas }}
    NCCL_BUFFSIZE: ${{ buffer_mib * 1048576 }}
    NCCL_IB_QPS_PER_CONNECTION: ${{ queue_pairs }}
    NCCL_CROSS_NIC: ${{ cross_nic }}
  command:
    program: all_reduce_perf
    set:
      -b: 16M                      # set -b and -e to your smallest and largest gradient bucket
      -e: 1G
      -f: 2
      -w: 10                       # warm-up iterations
      -n: 50
      -c: 1                        # checks the results

objective:
  regex: '# Avg bus bandwidth +: {number}'   # GB/s, the mean over the sizes from -b to -e
  direction: maximize

metrics:
  wrong_values: {regex: '# Out of bounds values +: {number}', max: 0}

trials: 40
confirm: 3
timeout: 10m
