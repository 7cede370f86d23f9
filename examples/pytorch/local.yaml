# Tunes train.py on this machine, for the time that it takes to reach 97% accuracy.
name: spirals-local
job:
  local:
    command: python3 train.py
    env:
      OMP_NUM_THREADS: 1   # The network is too small to gain from more.
parameters:
  learning_rate: {type: float, low: 1e-3, high: 5e-2, log: true, default: 0.001}
  batch_size: {type: categorical, choices: [32, 64, 128, 256, 512], default: 32}
patch:
  command:
    set:
      --learning-rate: ${{ learning_rate }}
      --batch-size: ${{ batch_size }}
objective:
  regex: 'Elapsed time: ([0-9.]+) seconds'
  direction: minimize
trials: 12
