# yaml-language-server: $schema=ztune.schema.json
# Searches for the best validation loss on many GPUs at once, and stops poor trials early.
# Copy this file, edit it, and run: ztune run FILE
job:
  kubernetes:
    name: my-training-job          # a PyTorchJob, TrainJob, TFJob, MPIJob, JobSet or Job

parameters:
  learning_rate: {type: float, low: 1e-5, high: 1e-2, log: true, default: 0.0003}
  weight_decay: {type: float, low: 1e-4, high: 0.3, log: true, default: 0.01}

patch:
  command:
    set:
      --learning-rate: ${{ learning_rate }}
      --weight-decay: ${{ weight_decay }}
      --output-dir: /tmp/${{ trial.name }}   # your script's option for checkpoints

objective:
  regex: 'val_loss[=: ]+{number}'  # printed after each epoch; the last one counts
  direction: minimize

trials: 300
parallel: 100                      # trials that exceed the cluster's quota wait
stop_early: asha
budget: {gpu_hours: 500, patience: 150}
