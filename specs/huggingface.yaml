# yaml-language-server: $schema=ztune.schema.json
# Tunes a Hugging Face Trainer job for the lowest evaluation loss, and stops poor trials early.
# The script must take TrainingArguments from its command line and have an evaluation set.
# Change the defaults to your job's values.
job:
  kubernetes:
    name: my-training-job

parameters:
  learning_rate: {type: float, low: 1e-6, high: 1e-3, log: true, default: 5e-5}
  weight_decay: {choices: [0, 0.01, 0.03, 0.1, 0.3], default: 0}
  warmup_steps: {choices: [0, 30, 100, 300], default: 0}
  schedule: {choices: [linear, cosine], default: linear}

patch:
  command:
    set:
      --learning_rate: ${{ learning_rate }}
      --weight_decay: ${{ weight_decay }}
      --warmup_steps: ${{ warmup_steps }}
      --lr_scheduler_type: ${{ schedule }}
      --eval_strategy: steps       # --evaluation_strategy before transformers 4.41
      --eval_steps: 0.1            # ten evaluations, however long the run is
      --output_dir: /tmp/${{ trial.name }}
      --save_strategy: 'no'
      --load_best_model_at_end: false
      --resume_from_checkpoint: null
      --push_to_hub: false
      --report_to: [none]

objective:
  regex: "'eval_loss': '?{number}" # transformers 5 quotes the number
  direction: minimize

trials: 30
stop_early: {rule: median, start: 3}
