# yaml-language-server: $schema=ztune.schema.json
# Tunes NCCL's variables for the bus bandwidth of an MPIJob that runs nccl-tests' all_reduce_perf.
# Give it as many nodes as you train on. Then try the winner on the training job: there, more CTAs
# leave fewer for the model. null leaves a choice to NCCL.
job:
  kubernetes:
    name: nccl-tests

parameters:
  # These need NCCL 2.24; before that, write Ring and Tree.
  algorithm: {choices: [null, 'allreduce:ring', 'allreduce:tree'], default: null}
  # Not LL128: where NCCL does not choose it, it can corrupt data.
  protocol: {choices: [null, Simple], default: null}
  min_ctas: {choices: [null, 8, 16, 32], default: null}
  buffer_mib: {choices: [1, 2, 4, 8, 16], default: 4}
  # These two matter only between nodes, the first only on InfiniBand or RoCE.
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
      -b: 16M                      # from and to the sizes of your gradient buckets
      -e: 1G
      -f: 2
      -w: 10                       # warm-up iterations
      -n: 50
      -c: 1                        # checks the results

objective:
  regex: '# Avg bus bandwidth +: {number}'   # GB/s, the mean over those sizes
  direction: maximize

metrics:
  wrong_values: {regex: '# Out of bounds values +: {number}', max: 0}

trials: 40
confirm: 3
timeout: 10m
