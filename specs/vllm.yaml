# yaml-language-server: $schema=ztune.schema.json
# Tunes a vLLM server for output tokens per second, within bounds on its latency.
# Each trial starts a server and sends it requests with `vllm bench serve`. Change the model, the
# load and the latency bounds to your own, and add your server's other options.
job:
  local:
    env:
      MODEL: Qwen/Qwen2.5-7B-Instruct
      PORT: 18000
    command: |
      answers() { curl -sf --noproxy '*' "http://127.0.0.1:$PORT/health"; }
      if answers; then echo "Another server has port $PORT"; exit 1; fi
      vllm serve "$MODEL" --host 127.0.0.1 --port "$PORT" &
      server=$!
      trap 'kill $server; wait $server' EXIT
      until answers; do
        kill -0 $server || exit 1
        sleep 1
      done
      vllm bench serve --model "$MODEL" --port "$PORT" --dataset-name random \
        --random-input-len 1024 --random-output-len 256 --ignore-eos \
        --num-prompts 1000 --num-warmups 32 --max-concurrency 256

parameters:
  # A value of null lets vLLM choose.
  sequences: {choices: [null, 32, 64, 128, 256], default: null}   # up to --max-concurrency
  batched_tokens: {choices: [null, 512, 1024, 2048, 4096, 8192, 16384], default: null}
  memory: {type: float, low: 0.8, high: 0.95, step: 0.05, default: 0.9}

patch:
  command:
    program: vllm serve
    set:
      --max-num-seqs: ${{ sequences }}
      --max-num-batched-tokens: ${{ batched_tokens }}
      --gpu-memory-utilization: ${{ memory }}

objective:
  regex: 'Output token throughput \(tok/s\): +{number}'
  direction: maximize

metrics:
  requests: {regex: 'Successful requests: +{number}', min: 1000}   # all of --num-prompts
  first_token_p99_ms: {regex: 'P99 TTFT \(ms\): +{number}', max: 20000}
  next_token_p99_ms: {regex: 'P99 TPOT \(ms\): +{number}', max: 200}

trials: 20
confirm: 2
timeout: 30m
