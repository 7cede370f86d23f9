# yaml-language-server: $schema=ztune.schema.json
# Tunes Megatron-LM's parallel layout for the shortest iteration at a fixed global batch.
# This spec assumes 16 GPUs, 32 layers, 8 query groups and a global batch of 256. Change those
# numbers everywhere in this file, and change the defaults to your job's values.
job:
  kubernetes:
    name: my-training-job
    logs: last                     # the last rank prints the time; remove this line for an MPIJob

parameters:
  tensor: {choices: [1, 2, 4, 8], default: 2}     # at most the GPUs of one node
  pipeline: {choices: [1, 2, 4, 8], default: 2}
  chunks: {choices: [1, 2, 4], default: 1}        # virtual stages on each pipeline rank
  micro_batch: {choices: [1, 2, 4, 8], default: 1}
  recompute: {choices: [null, selective, full], default: null}

# With context parallelism, divide each 16 below by the context-parallel size.
constraints:
  - 16 % (tensor * pipeline) == 0
  - 8 % tensor == 0                # 8 is the number of query groups, or else of attention heads
  - 32 % (pipeline * chunks) == 0
  - 256 % (micro_batch * 16 / (tensor * pipeline)) == 0
  # Interleaving needs more than one pipeline stage, and the number of micro-batches must be a
  # multiple of the number of stages.
  - chunks == 1 or (pipeline > 1 and 256 % (micro_batch * 16 / tensor) == 0)

patch:
  env:
    CUDA_DEVICE_MAX_CONNECTIONS: ${{ 1 if tensor > 1 else null }}
  command:
    set:
      --tensor-model-parallel-size: ${{ tensor }}
      --sequence-parallel: ${{ tensor > 1 }}
      --pipeline-model-parallel-size: ${{ pipeline }}
      --num-layers-per-virtual-pipeline-stage: ${{ 32 // (pipeline * chunks) if chunks > 1 else null }}
      # This value is always null. It mentions a parameter so that `ztune best` keeps the rule.
      --num-virtual-stages-per-pipeline-rank: ${{ null if chunks > 0 else chunks }}
      --micro-batch-size: ${{ micro_batch }}
      --recompute-granularity: ${{ recompute }}
      --recompute-method: ${{ 'uniform' if recompute == 'full' else null }}
      --recompute-num-layers: ${{ 1 if recompute == 'full' else null }}
      --recompute-activations: ${{ recompute == 'selective' }}
      # Trials use the full batch size from the first iteration.
      --global-batch-size: 256
      --rampup-batch-size: null
      --step-batch-size-schedule: null
      --exit-interval: 25
      --log-interval: 1
      --log-throughput: true
      # Trials start from random weights, and write nothing.
      --load: null
      --pretrained-checkpoint: null
      --save: null
      --tensorboard-dir: null
      --wandb-project: null

objective:
  regex: 'elapsed time per iteration \(ms\): {number}'
  direction: minimize
  skip: 5
  take: median

metrics:
  tflops_per_gpu: {regex: '\(TFLOP/s/GPU\): {number}', skip: 5, take: median}

trials: 30
confirm: 2
timeout: 30m
