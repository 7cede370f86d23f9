# Tunes the speed of a long DeepSpeed job from its first steps, through its config file.
# Copy this file and ds_config.json.in, edit them, and run: ztune run FILE
job:
  kubernetes:
    name: my-training-job

parameters:
  zero_stage: {type: categorical, choices: [1, 2, 3], default: 2}
  micro_batch: {type: categorical, choices: [1, 2, 4, 8, 16], default: 4}
  overlap: {type: bool, default: false}

patch:
  files: {ds: ds_config.json.in}   # your own config, with templates in place of the values
  command:
    set:
      --deepspeed_config: ${{ files.ds }}

objective:
  regex: 'CurrSamplesPerSec={number}'
  direction: maximize
  skip: 10                         # the warm-up
  stop_after: 100                  # then the job is ended
  take: harmonic_mean

trials: 20
confirm: 3
