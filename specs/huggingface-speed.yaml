# yaml-language-server: $schema=ztune.schema.json
# Tunes a Hugging Face Trainer job for samples per second, over 100 steps at a fixed batch size.
# The script must take TrainingArguments from its command line. Change the defaults to your job's
# values. Replace each 32 with your per_device_train_batch_size times gradient_accumulation_steps.
job:
  kubernetes:
    name: my-training-job

parameters:
  micro_batch: {choices: [1, 2, 4, 8, 16, 32], default: 8}
  checkpointing: {type: bool, default: false}
  workers: {choices: [0, 2, 4, 8], default: 0}

constraints:
  - 32 % micro_batch == 0

patch:
  command:
    set:
      --per_device_train_batch_size: ${{ micro_batch }}
      --gradient_accumulation_steps: ${{ 32 // micro_batch }}
      --gradient_checkpointing: ${{ checkpointing }}
      --dataloader_num_workers: ${{ workers }}
      --max_steps: 100             # the slow first steps count too; with torch.compile, run more
      --eval_strategy: 'no'        # --evaluation_strategy before transformers 4.41
      --output_dir: /tmp/${{ trial.name }}
      --save_strategy: 'no'
      --load_best_model_at_end: false
      --resume_from_checkpoint: null
      --push_to_hub: false
      --report_to: [none]

objective:
  regex: "'train_samples_per_second': '?{number}"   # transformers 5 quotes the number
  direction: maximize
  stop_after: 1                    # stops the job before it saves and evaluates the model

trials: 20
confirm: 3
timeout: 1h
