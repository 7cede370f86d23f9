# Tunes a matrix multiply for speed. The defaults are the textbook triple loop on one thread.
name: quickstart
job:
  local:
    command: [../../build/quickstart-workload]
parameters:
  tile: {type: int, low: 8, high: 720, log: true, default: 720}   # 720 is the whole matrix
  order: {type: categorical, choices: [ijk, ikj, jki], default: ijk}
  threads: {type: categorical, choices: [1, 2, 4], default: 1}
patch:
  command:
    set:
      --tile: ${{ tile }}
      --order: ${{ order }}
      --threads: ${{ threads }}
objective:
  name: elapsed time
  unit: s
  regex: 'Elapsed time: ([0-9.]+) seconds'
  direction: minimize
trials: 20
