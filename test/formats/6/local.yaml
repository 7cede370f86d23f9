job:
  local:
    command: |
      case ${{ trial.name }} in
        *-1) echo "out of patience"; exit 3 ;;
        *-2) kill -9 $PPID; sleep 60 ;;
        *-4) touch waiting; until [ -e go ]; do sleep 0.02; done ;;
      esac
      echo "loss: $RATE"; echo "memory: $SIZE"
parameters:
  rate: {type: float, low: 1e-5, high: 1, log: true, default: 0.01}
  size: {type: int, low: 1, high: 64, default: 8}
  kernel: {type: categorical, choices: [007, 3.10, naïve, null], default: naïve}
  fused: {type: bool, default: false}
patch:
  env:
    RATE: ${{ rate }}
    SIZE: ${{ size }}
    KERNEL: ${{ kernel }}
    FUSED: ${{ fused }}
objective: {regex: 'loss: {number}', direction: minimize}
metrics:
  memory: {regex: 'memory: {number}', max: 48}
trials: 6
seed: 1
confirm: 1
warm_start: [{study: first}]
