# Tunes the job in pytorchjob.yaml. First apply that file, in your kubectl context's namespace.
name: spirals-cluster
job:
  kubernetes:
    name: spirals
parameters:
  learning_rate: {type: float, low: 1e-3, high: 5e-2, log: true, default: 0.001}
  batch_size: {type: categorical, choices: [32, 64, 128, 256], default: 32}
  omp_num_threads: {type: categorical, choices: [1, 2], default: 1}
patch:
  env:
    OMP_NUM_THREADS: ${{ omp_num_threads }}
  command:
    set:
      --learning-rate: ${{ learning_rate }}
      --batch-size: ${{ batch_size }}
objective:
  regex: 'Elapsed time: ([0-9.]+) seconds'
  direction: minimize
trials: 20
timeout: 10m
