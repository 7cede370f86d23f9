# yaml-language-server: $schema=ztune.schema.json
# Tunes a torchrun job for images per second per GPU, measured over its first 220 steps.
# The options and the log line come from torchvision's references/classification/train.py. Change
# them to match your script, and change the defaults to your job's values.
job:
  kubernetes:
    name: my-training-job

parameters:
  # This is the batch size per GPU. It affects training, so list only sizes that you would use.
  batch_size: {choices: [32, 64, 128, 256, 512], default: 32}
  workers: {choices: [2, 4, 8, 16, 32], default: 16}
  omp_threads: {choices: [1, 2, 4, 8], default: 1}
  amp: {type: bool, default: false}
  allocator: {choices: [null, 'expandable_segments:True'], default: null}

patch:
  env:
    OMP_NUM_THREADS: ${{ omp_threads }}
    PYTORCH_CUDA_ALLOC_CONF: ${{ allocator }}
  command:
    set:
      --batch-size: ${{ batch_size }}
      --workers: ${{ workers }}
      --amp: ${{ amp }}
      --print-freq: 20             # each line's time is the mean of the last 20 steps
      --output-dir: /tmp/${{ trial.name }}
      --resume: null

objective:
  # The regex reads the seconds per step, because the line's img/s omits the wait for data.
  regex: 'Epoch: \[\d+\] .* time: {number}\s+data: '
  value: batch_size / reading
  direction: maximize
  skip: 2
  stop_after: 10
  take: mean

metrics:
  data_wait_s: {regex: 'Epoch: \[\d+\] .* data: {number}', skip: 2, take: mean}
  memory_mb: {regex: 'max mem: {number}', take: max}

trials: 30
confirm: 3
timeout: 30m
