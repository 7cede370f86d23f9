# Tunes a PyTorchJob that is already on the cluster. Each trial is a patched copy of it; the
# original is never changed. Copy this file, edit it, and run: ztune run FILE
job:
  kubernetes:
    name: my-training-job
    # namespace: research          # default: the kubeconfig context's
    # logs: last                   # if the last rank prints the result; default: auto

# When every parameter has a default, trial 0 is the baseline that gains are reported against.
parameters:
  learning_rate: {type: float, low: 1e-5, high: 1e-1, log: true, default: 0.001}
  batch_size: {type: categorical, choices: [16, 32, 64, 128], default: 32}
  omp_num_threads: {type: categorical, choices: [1, 2, 4, 8], default: 2}

# Master and Workers get the same values.
patch:
  env:
    OMP_NUM_THREADS: ${{ omp_num_threads }}
  command:
    set:                           # overwrites the option, or adds it
      --learning-rate: ${{ learning_rate }}
      --batch-size: ${{ batch_size }}
      # Keeps a trial from overwriting the original's checkpoints, or resuming from another's:
      # --output-dir: /data/trials/${{ trial.name }}

objective:
  regex: 'Elapsed time: ([0-9.]+) seconds'   # a line that the job already prints
  direction: minimize

trials: 20
parallel: 1                        # each trial needs as many GPUs as the original
timeout: 2h
# start_timeout: 6h                # gives up on a trial that is queued for longer
# retries: 2                       # reruns of a trial that was evicted or preempted
