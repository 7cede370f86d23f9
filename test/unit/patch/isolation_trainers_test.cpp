#include "support/isolated.hpp"

namespace ztune {

TEST_CASE_METHOD(IsolationFixture, "a trainer is given its default folder", "[isolation]") {
    files = {{"lf.yaml", "output_dir: saves/a\npush_to_hub: true\nmodel_name_or_path: m\n"},
             {"ax.yml", "output_dir: ./o\nhub_model_id: me/m\ndataset_prepared_path: p\n"}};
    check_scripts({
        {"fairseq-train d; fairseq-generate d --path checkpoints/best.pt",
         "fairseq-train d --save-dir checkpoints-@; fairseq-generate d --path "
         "checkpoints-@/best.pt"},
        {"fairseq-train d --save-dir=c", "fairseq-train d --save-dir=c-@"},
        {"fairseq-hydra-train a=1", "fairseq-hydra-train a=1 checkpoint.save_dir=checkpoints-@"},
        {"python -m verl.trainer.main_ppo trainer.project_name=p trainer.experiment_name=e",
         "python -m verl.trainer.main_ppo trainer.project_name=p trainer.experiment_name=e "
         "trainer.default_local_dir=checkpoints/p/e-@"},
        {"python -m verl.trainer.main_ppo",
         "python -m verl.trainer.main_ppo 'trainer.default_local_dir=checkpoints/"
         "${trainer.project_name}/${trainer.experiment_name}-@'"},
        {"./distributed_train.sh 2 d --model r50 --experiment e",
         "./distributed_train.sh 2 d --model r50 --experiment e --output output/train-@"},
        {"python gpt.py exp_manager.resume_if_exists=True",
         "python gpt.py exp_manager.resume_if_exists=True ++exp_manager.exp_dir=nemo_experiments-@ "
         "++exp_manager.resume_ignore_no_checkpoint=true"},
        {"llamafactory-cli train lf.yaml",
         "llamafactory-cli train lf.yaml output_dir=saves/a-@ push_to_hub=false"},
        {"yolo detect train model=y.pt", "yolo detect train model=y.pt project=runs-@"},
        {"python train.py --exp_name a; python eval.py --exp_name a",
         "python train.py --exp_name a-@; python eval.py --exp_name a-@"},
    });
    check_refusal("llamafactory-cli train unseen.yaml", {"output_dir: PATH", "[output_dir]"});
    check_refusal("yolo train resume=True", {"remove: [resume]", "shared: [project]"});
    check_refusal("axolotl train ax.yml", {"hub_model_id", "files: {config: \"ax.yml\"}"});
    host.storage = {false, {}, true};
    check_scripts({{"fairseq-train d", ""}, {"llamafactory-cli train unseen.yaml", ""}});
}

TEST_CASE_METHOD(IsolationFixture, "outputs in a program's source and config files are found",
                 "[isolation]") {
    files = {
        {"a.py",
         "p.add_argument('-o', '--out-dir', type=str,\n default='runs/a')\n"
         "p.add_argument('--data-dir', default='d')\n# p.add_argument('--save', default='s')"},
        {"b.py", "p.add_argument('--ckpt', default='runs/a/best.pt')"},
        {"env.py", "out = os.environ.get('SAVE_DIR', 'ck')"},
        {"fixed.py", "if resume: load()\ntorch.save(model.state_dict(), 'model.pt')"},
        {"later.py", "m = load('out/best.pt')"},
        {"app.py", "@hydra.main(config_path='conf', config_name='main')\ndef f(): pass"},
        {"conf/main.yaml", "defaults:\n- trainer: gpu\nlog_dir: ${hydra:runtime.output_dir}\n"},
        {"conf/trainer/gpu.yaml", "default_root_dir: r\n"},
        {"c.yaml", "output_dir: o\n"},
        {"child.yaml", "_base_: c.yaml\n"},
        {"a.json", R"({"output_dir": "o"})"},
        {"a.txt", "--output_dir\no\n"},
        {"conf/experiment/prod.yaml", "# @package _global_\ndefaults: [more]\npush_to_hub: true\n"},
        {"conf/experiment/more.yaml", "# @package _global_\nsave_dir: s\n"},
        {"fired.py", "def main(lr=1, output_dir='lora'):\n    log_dir = 'x'\nfire.Fire(main)"},
        {"uses.py", "from opts import parser"},
        {"opts.py", "flags.DEFINE_string('save_dir', 's', 'Where to save.')"},
        {"train_ft.py", "p.add_argument('--output', choices=['a'])\nif exists(a.model_path):\n    "
                        "torch.load(a.model_path)"},
        {"pushes.py", "def main():\n    trainer.push_to_hub()"},
        {"guarded.py", "if args.push_to_hub:\n    trainer.push_to_hub()"},
        {"tracks.py", "wandb.init(project='p', id='prod')"},
        {".env", "WANDB_RUN_ID=a\n"},
        {"run.sh", R"(python train.py --output_dir "$1" --save_dir "$2")"},
    };
    check_scripts({
        {"python a.py; python b.py",
         "python a.py --out-dir runs/a-@; python b.py --ckpt runs/a-@/best.pt"},
        {"python a.py --out-dir x", "python a.py --out-dir x-@"},
        {"python b.py", ""},
        {"python guarded.py", ""},
        {"python train_ft.py --model_path m.pt --output hidden", ""},
        {"python fired.py", "python fired.py --output_dir lora-@"},
        {"python uses.py", "python uses.py --save_dir s-@"},
        {"python app.py hydra.run.dir=h +experiment=prod",
         "python app.py hydra.run.dir=h-@ +experiment=prod ++push_to_hub=false ++save_dir=s-@ "
         "++trainer.default_root_dir=r-@"},
        {"python app.py hydra.run.dir=h",
         "python app.py hydra.run.dir=h-@ ++trainer.default_root_dir=r-@"},
        {"python train.py --config c.yaml --output-dir x",
         "python train.py --config c.yaml --output-dir x-@"},
        {"sh run.sh a-job7 $X", ""},
    });
    const auto job = isolated({{script_process("python env.py")}, {}});
    CHECK(job.processes[0].env ==
          std::vector<ProcessSpec::EnvVar>{{"SAVE_DIR", "ck-ztune-job7", false}});
    check_refusal("python fixed.py", {"model.pt", "shared: [model.pt]"});
    check_refusal("python train.py --output_dir out; python later.py",
                  {"later.py has the path out"});
    check_refusal("python train.py --config c.yaml",
                  {"files: {config: \"c.yaml\"}", "[output_dir]"});
    for (const char* const script :
         {"python t.py --config child.yaml", "python t.py a.json", "python t.py @a.txt",
          "sed s/a/b/ c.yaml > run.yaml; python t.py run.yaml"}) {
        check_refusal(script, {"files: {config: ", "output_dir]"});
    }
    check_refusal("python pushes.py", {"only if an option", "shared: [push_to_hub]"});
    check_refusal("python tracks.py", {"shared: [wandb.id]"});
    check_refusal("set -a; . ./.env; python t.py", {"shared: [WANDB_RUN_ID]"});
    check_refusal("python train.py --save out; python later.py --save res",
                  {"later.py has the path out"});
    check_refusal("sh run.sh a b", {"run.sh has --output_dir", "shared: [--output_dir]"});
    shared.names = {"model.pt", "output_dir"};
    check_scripts({{"python fixed.py", ""}, {"python train.py --config c.yaml", ""}});
}

TEST_CASE_METHOD(IsolationFixture, "no run publishes, or continues a tracker's run",
                 "[isolation]") {
    check_scripts({
        {"python t.py --push_to_hub --lr 1", "python t.py --lr 1"},
        {"python t.py --push-to-hub True a", "python t.py --push-to-hub False a"},
        {"python t.py --push_to_hub=true", "python t.py --push_to_hub=false"},
        {"python t.py --push_to_hub lr=1", "python t.py lr=1"},
        {"python t.py --push_to_hub $PUSH", "python t.py --push_to_hub False"},
        {"python t.py --push_to_hub me/model", "python t.py"},
        {"python t.py hub.push_to_hub=True", "python t.py hub.push_to_hub=false"},
        {"python t.py --push_to_hub False --no_push_to_hub", ""},
        {"python t.py && hf upload me/m .", "python t.py && true upload me/m ."},
        {"python t.py --wandb_run_id a logger.wandb.id=b --wandb_project p",
         "python t.py --wandb_run_id job7 logger.wandb.id=job7 --wandb_project p"},
        {"python t.py --wandb-resume-id a --run_id 3", "python t.py --run_id 3"},
        {"python t.py; python push_to_hub.py a", "python t.py; true push_to_hub.py a"},
        {"python t.py --output_dir o --resume_from_checkpoint True",
         "python t.py --output_dir o-@"},
        {"export WANDB_RUN_ID=a WANDB_RESUME=must; python t.py",
         "export WANDB_RUN_ID=job7 WANDB_RESUME=allow; python t.py"},
        {"export MLFLOW_RUN_ID=a; python t.py", "unset MLFLOW_RUN_ID; python t.py"},
        {"export WANDB_API_KEY=k MLFLOW_EXPERIMENT_ID=3; python t.py", ""},
    });
}

TEST_CASE_METHOD(IsolationFixture, "inherited variables are isolated, and no others are copied",
                 "[isolation]") {
    host.environment = {{"WANDB_RUN_ID", "a"}, {"OUTPUT_DIR", "o"}, {"S", "/s/x"}, {"KEY", "k"}};
    const auto job = isolated({{script_process("python t.py --key $KEY --logdir $S/l")}, {}});
    CHECK(job.processes[0].env ==
          std::vector<ProcessSpec::EnvVar>{{"OUTPUT_DIR", "o-ztune-job7", false},
                                           {"WANDB_RUN_ID", "job7", false}});
    CHECK(result.outputs.at(1).moved == "/s/x/l-ztune-job7");
}

TEST_CASE_METHOD(IsolationFixture, "runs on one machine get their own ports", "[isolation]") {
    check_scripts({{"torchrun --master_port 29500 t.py", ""}});
    first_port = 12000;
    check_scripts({
        {"torchrun --master_port 29500 t.py", "torchrun --master_port 12000 t.py"},
        {"torchrun --nproc 2 t.py", "torchrun --master_port 12000 --nproc 2 t.py"},
        {"torchrun --standalone t.py", ""},
        {"torchrun --rdzv_endpoint=$H:29400 t.py", "torchrun --rdzv_endpoint=$H:12000 t.py"},
        {"torchrun --rdzv-endpoint localhost:0 t.py", ""},
        {"accelerate launch t.py", "accelerate launch --main_process_port 12000 t.py"},
        {"export MASTER_PORT=6000; deepspeed --master_port $MASTER_PORT t.py",
         "export MASTER_PORT=12000; deepspeed --master_port $MASTER_PORT t.py"},
        {"python t.py --dist-url tcp://127.0.0.1:2345",
         "python t.py --dist-url tcp://127.0.0.1:12000"},
        {"vllm serve m --port 8000 & curl localhost:8000/health; python bench.py --port 8000",
         "vllm serve m --port 12000 & curl localhost:12000/health; python bench.py --port 12000"},
        {"python bench.py --port 8000", ""},
    });
    check_refusal("vllm serve m & python bench.py", {"default port", "shared: [--port]"});
}

} // namespace ztune
