# yaml-language-server: $schema=ztune.schema.json
# Tunes a DeepSpeed job's ZeRO settings for samples per second, measured over its first steps.
# Merge the lines of ds_config.json.in into a copy of your own config. This spec assumes 8 GPUs and
# a train_batch_size of 256. Change those numbers and the defaults to your job's values.
# DeepSpeed 0.17.6 to 0.19.2 print no speed unless the script calls
# deepspeed.utils.set_log_level_from_string("info").
job:
  kubernetes:
    name: my-training-job

parameters:
  zero_stage: {choices: [1, 2, 3], default: 2}
  micro_batch: {choices: [1, 2, 4, 8, 16], default: 4}
  overlap: {type: bool, default: false}
  bucket: {choices: [50000000, 200000000, 500000000, 1000000000], default: 500000000}

# DeepSpeed computes gradient_accumulation_steps, so leave that out of the config.
constraints:
  - 256 % (micro_batch * 8) == 0

patch:
  files: {ds: ds_config.json.in}
  command:
    set:
      --deepspeed_config: ${{ files.ds }}
      --output_dir: /tmp/${{ trial.name }}   # your script's option for checkpoints

objective:
  regex: 'CurrSamplesPerSec={number}'
  direction: maximize
  skip: 5
  stop_after: 30
  take: harmonic_mean

metrics:
  memory_gb: {regex: 'MaxMemAllocated={number}', take: max}

trials: 20
confirm: 3
timeout: 30m
