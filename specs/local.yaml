# yaml-language-server: $schema=ztune.schema.json
# Tunes a command on this machine, for the shortest run that is still accurate enough.
# Copy this file next to the script, edit it, and run: ztune run FILE
job:
  local:
    command: python3 train.py --epochs 3   # run by sh, in this spec's folder

parameters:
  learning_rate: {type: float, low: 1e-5, high: 1e-1, log: true, default: 0.001}
  batch_size: {type: categorical, choices: [16, 32, 64, 128], default: 32}

patch:
  command:
    set:                           # overwrites the option, or adds it
      --learning-rate: ${{ learning_rate }}
      --batch-size: ${{ batch_size }}

objective:
  source: duration                 # the command's own run time; or give a regex for its output
  direction: minimize

metrics:
  accuracy:
    regex: 'accuracy:? {number}'   # the last match counts
    min: 0.9                       # a trial below this is never the best

trials: 20
confirm: 3                         # reruns the best trials and the baseline, as timings are noisy
timeout: 15m
