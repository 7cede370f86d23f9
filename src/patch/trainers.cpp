#include "patch/trainers.hpp"

#include "util/regex.hpp"

#include <algorithm>
#include <array>

namespace ztune {
namespace {

using enum Trainer::OverrideStyle;

/// The first matching entry wins. The comment above each entry names the files in the trainer's
/// source code where its facts can be checked.
constexpr std::array trainers{
    // fairseq/dataclass/configs.py, fairseq/checkpoint_utils.py
    Trainer{.name = "fairseq",
            .executable = "fairseq-hydra-train",
            .command = R"(^(fairseq-hydra-train|(fairseq_cli\.)?hydra_train(\.py)?)( |$))",
            .output = {"checkpoint.save_dir", "checkpoints"},
            .override_style = keys},
    Trainer{.name = "fairseq",
            .executable = "fairseq-train",
            .command = R"(^(fairseq-train|fairseq_cli\.train)( |$))",
            .source = R"(from fairseq_cli\.train import|options\.get_training_parser\()",
            .output = {"--save-dir", "checkpoints"}},
    // verl/trainer/config/ppo_trainer.yaml, sft_trainer.yaml
    Trainer{.name = "verl",
            .command = R"(^(verl\.trainer\.(main_ppo|\w*sft_trainer)|recipe\.\S+\.main_)|)"
                       R"( \+*actor_rollout_ref\.actor\.)",
            .output = {"trainer.default_local_dir",
                       "checkpoints/${trainer.project_name}/${trainer.experiment_name}"},
            .override_style = hydra,
            .output_settings = "trainer.default_hdfs_dir trainer.rollout_data_dir "
                               "trainer.validation_data_dir"},
    // nemo/utils/exp_manager.py
    Trainer{.name = "NeMo",
            .command = R"( \+*exp_manager\.)",
            .source = R"(^from nemo\.utils\.exp_manager import)",
            .output = {"++exp_manager.exp_dir exp_manager.explicit_log_dir", "nemo_experiments"},
            .override_style = hydra,
            .fresh_start_option = "++exp_manager.resume_ignore_no_checkpoint",
            .resume_setting = "exp_manager.resume_if_exists"},
    // train.py of pytorch-image-models
    Trainer{.name = "timm",
            .command = R"(^(train\.py|distributed_train\.sh)(?=.* --model[ =]))"
                       R"(.* --(sched|aa|reprob|remode|aug-repeats|experiment)([ =]|$))",
            .source = R"(^from timm\.scheduler import create_scheduler_v2[\s\S]*get_outdir\()",
            .output = {"--output", "output/train"}},
    // src/llamafactory/hparams/parser.py
    Trainer{.name = "LLaMA-Factory",
            .executable = "llamafactory-cli",
            .command = R"(^(llamafactory-cli|lmf) (train|export) \S+\.(ya?ml|json)( |$))",
            .output = {"output_dir export_dir", ""},
            .override_style = keys,
            .publish_settings = "export_hub_model_id"},
    // src/axolotl/utils/schemas/model.py, src/axolotl/core/builders/base.py
    Trainer{.name = "axolotl",
            .executable = "axolotl",
            .command = R"(^(axolotl train|axolotl\.cli\.train) )",
            .output = {"--output-dir", ""},
            .override_style = options,
            .input_settings = "lora_model_dir dataset_prepared_path",
            .publish_settings = "hub_model_id push_dataset_to_hub"},
    // swift/arguments/sft_args.py
    Trainer{.name = "ms-swift",
            .executable = "swift",
            .command = R"(^(swift|megatron) (sft|pt|rlhf)( |$))",
            .output = {"--output_dir --save", "output"},
            .override_style = options},
    // recipes/configs/llama3_2/1B_lora.yaml of torchtune
    Trainer{.name = "torchtune",
            .executable = "tune",
            .command = "^tune run ",
            .output = {"output_dir checkpointer.output_dir", ""},
            .override_style = keys,
            .input_settings = "checkpointer.checkpoint_dir"},
    // torchtitan/components/checkpointer/base.py
    Trainer{.name = "torchtitan",
            .command = R"( --job\.config[_-]file[ =])",
            .output = {"--job.dump_folder", ""},
            .override_style = options,
            .input_settings =
                "checkpoint.folder metrics.save_tb_folder profiling.save_traces_folder "
                "profiling.save_memory_snapshot_folder"},
    // openrlhf/cli/train_sft.py
    Trainer{.name = "OpenRLHF",
            .command = R"(^openrlhf\.cli\.train_\w+ .*--(pretrain|save_path)[ =])",
            .output = {"--save_path", "ckpt"},
            .second_output = {"--ckpt_path", "ckpt/checkpoints"},
            .output_settings = "ckpt_path use_tensorboard"},
    Trainer{.name = "OpenRLHF",
            .command = R"(^openrlhf\.cli\.train_\w+ .*--(ckpt|model|actor)\.)",
            .output = {"--ckpt.output_dir", "ckpt"},
            .second_output = {"--ckpt.path", "ckpt/checkpoints"},
            .output_settings = "ckpt.path"},
    // litgpt/pretrain.py, litgpt/finetune/lora.py
    Trainer{.name = "LitGPT",
            .executable = "litgpt",
            .command = R"(^litgpt (pretrain|finetune))",
            .output = {"--out_dir", "out"},
            .override_style = options,
            .input_settings = "checkpoint_dir",
            .resumes_in_place = "^resume=true$"},
    // src/lightning/pytorch/cli.py, trainer/connectors/checkpoint_connector.py
    Trainer{.name = "LightningCLI",
            .command = R"( fit .*--trainer\.)",
            .source = R"(\bLightningCLI\()",
            .output = {"--trainer.default_root_dir", "lightning_logs"},
            .override_style = options,
            .input_settings = "ckpt_path"},
    // ultralytics/cfg/default.yaml, ultralytics/engine/trainer.py
    Trainer{.name = "Ultralytics",
            .executable = "yolo",
            .command = R"(^(yolo|ultralytics) (\S+ )*(mode=)?train( |$))",
            .output = {"project", "runs"},
            .override_style = keys,
            .output_settings = "project",
            .resumes_in_place = "^resume=(?!false$|none$)"},
    // detectron2/config/defaults.py
    Trainer{.name = "detectron2",
            .command = R"(^(plain_)?train_net\.py .*--config-file[ =]\S+\.yaml)",
            .output = {"OUTPUT_DIR", "output"},
            .override_style = trailing_pairs},
    // mmengine/runner/runner.py
    Trainer{.name = "MMEngine",
            .command = R"(^(mim train \S+|dist_train\.sh) \S+\.py( |$))",
            .source = R"(^from mmengine\.runner import Runner[\s\S]*--work-dir)",
            .output = {"--work-dir", "work_dirs"}},
    // train.py and configurator.py of nanoGPT
    Trainer{.name = "nanoGPT",
            .source = R"(^out_dir = [\s\S]*^learning_rate = [\s\S]*configurator\.py)",
            .output = {"--out_dir", "out"},
            .override_style = attached,
            .resumes_in_place = "^init_from=resume$"},
    // llmfoundry/command_utils/train.py
    Trainer{.name = "LLM Foundry",
            .source = R"(^from llmfoundry\.command_utils import train_from_yaml)",
            .override_style = keys,
            .publish_settings = "mlflow_registered_model_name"},
    // transformers/training_args.py, trl/scripts/sft.py
    Trainer{.name = "Hugging Face Trainer",
            .executable = "trl",
            .command = R"(^trl (sft|dpo|grpo|kto|reward|rloo)( |$))",
            .source = R"(HfArgumentParser\(\s*\(?[^)]*\b(Seq2Seq)?TrainingArguments\b)",
            .output = {"--output_dir", "trainer_output"},
            .override_style = options},
    // hydra/conf/hydra/output/default.yaml
    Trainer{.name = "Hydra",
            .source = R"(^@(hydra\.main|hydra_runner)\b)",
            .output = {"hydra.run.dir", "outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}"},
            .override_style = hydra},
    Trainer{.name = "vLLM", .executable = "vllm", .command = "^vllm "},
};

constexpr std::array default_ports{
    // torch/distributed/run.py
    DefaultPort{R"(^(torchrun|torch\.distributed\.(run|launch))( |$))", "--master_port",
                " --(standalone|master.port|rdzv.endpoint|rdzv.backend)"},
    // deepspeed/launcher/runner.py
    DefaultPort{R"(^deepspeed( |$))", "--master_port", " --master.port"},
    // accelerate/utils/launch.py
    DefaultPort{R"(^accelerate( |\.commands\.launch|$))", "--main_process_port",
                " --main.process.port"},
    DefaultPort{R"(^(vllm serve|vllm\.entrypoints\.\S*api_server|sglang\.launch_server)( |$))",
                "--port", " --(port|uds)", true},
};

bool matches_nonempty(std::string_view pattern, std::string_view text) {
    return !pattern.empty() && !text.empty() && matches(std::string(pattern), text);
}

} // namespace

const Trainer* find_trainer(std::string_view command, std::string_view source) {
    const auto* const found = std::ranges::find_if(trainers, [&](const Trainer& trainer) {
        return matches_nonempty(trainer.command, command) ||
               matches_nonempty(trainer.source, source);
    });
    return found == trainers.end() ? nullptr : found;
}

bool is_trainer_executable(std::string_view name) {
    return !name.empty() && std::ranges::count(trainers, name, &Trainer::executable) > 0;
}

const DefaultPort* find_default_port(std::string_view command) {
    const auto* const found = std::ranges::find_if(default_ports, [&](const DefaultPort& port) {
        return matches_nonempty(port.command, command);
    });
    return found == default_ports.end() ? nullptr : found;
}

} // namespace ztune
