# Tunes a batch Job from its manifest, for throughput. The Job need not be on the cluster.
# Copy this file next to the manifest, edit it, and run: ztune run FILE
job:
  kubernetes:
    file: job.yaml                 # relative to this spec; it may hold templates too
    # container: trainer           # which one, if the pod has several

parameters:
  batch_size: {type: int, low: 32, high: 256, step: 32, default: 64}
  loader_workers: {type: int, low: 1, high: 8, default: 2}
  amp: {type: bool, default: false}

patch:
  command:
    set:
      --batch-size: ${{ batch_size }}
      --workers: ${{ loader_workers }}
      --amp: ${{ amp }}            # a boolean adds or drops the flag
  fields:                          # any field of the manifest, by JSON pointer
    /spec/template/spec/containers/0/resources/requests/cpu: ${{ loader_workers + 1 }}

objective:
  regex: '{number} samples/s'      # every match is a reading
  skip: 2                          # warm-up
  take: median
  direction: maximize

trials: 30
timeout: 30m
cleanup: on_success                # failed jobs stay, for kubectl describe
