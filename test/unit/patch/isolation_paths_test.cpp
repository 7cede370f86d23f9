#include "patch/isolation/config_settings.hpp"
#include "support/isolated.hpp"

namespace ztune {

TEST_CASE_METHOD(IsolationFixture, "each output gets a path beside the base job's", "[isolation]") {
    check_paths({
        "python train.py --output_dir out-@ --lr 1",
        "python train.py --output-dir=runs/a-@/",
        "python train.py --save model-@.pt --log-file logs/train-@.log",
        "python train.py --out_dir ./llama-3.1-@ --logging_dir llama-3.1-@/logs",
        "python train.py --save_path ck-@.pth.tar",
        "python train.py --checkpoint-dir /data/me/ck-@",
        "python train.py --ckpt_path ck/last-@.ckpt",
        "python main.py --model_dir m-@",
        "python train.py -o runs/a-@",
        "python train.py hydra.run.dir=o-@ +trainer.default_root_dir=\"'a b-@'\"",
        "python train.py --trainer.default_root_dir \"my runs-@\" --outputDir 'x-@'",
        "python train.py --cfg-options work_dir=w-@",
        "python train_net.py OUTPUT_DIR o-@",
        "python train.py --output_dir $SCRATCH/run-@",
        "python train.py --output_dir \"$OUTPUT_DIR-@\"",
        "python train.py --output_dir \"out/$(date +%F)-@\"",
        "python train.py --output_dir ~/runs/a-@",
        "python train.py --output_dir s3://bucket/run-@",
        "export OUTPUT_DIR=out-@; python train.py",
        "CKPT_DIR=ck-@ python train.py",
        "env SAVE_DIR=s-@ python train.py",
        R"(OUT=runs/$NAME-@; mkdir -p "$OUT"; python train.py "$OUT")",
        "OUT=${OUT:-out}-@; python train.py --output_dir $OUT",
        "ARGS=(--lr 1 --save ck-@); torchrun train.py \"${ARGS[@]}\"",
        R"(ARGS="--lr 1 --save ck"; srun bash -c "python train.py $ARGS-@")",
        "run() { python train.py --save \"$1-@\"; }; run a; run b",
        "python train.py 2>&1 | tee train-@.log; grep loss train-@.log",
        "sh -c 'mkdir -p $2; echo 1 > $2/model' sh --output_dir out-@",
    });
}

TEST_CASE_METHOD(IsolationFixture, "what a job only reads stays as it is", "[isolation]") {
    check_paths({
        "python train.py --data_dir data --cache_dir c --model_name_or_path base --tokenizer_dir t",
        "python train.py --output json --save 5 --log-level info --save-interval 10 --out -",
        "python train.py --output_dir /dev/null --log_dir '' --save",
        "python train.py --output_dir out-job7 --save $(mktemp -d) --logdir l/$SLURM_JOB_ID",
        "python train.py --load ck --save ck-@",
        "python train.py --resume out/last.pt --output_dir out-@ --config out/c.yaml",
        "python train.py --model_name_or_path bert --output_dir bert-@ --run_name bert",
        "python train.py out/data --output_dir out-@",
        "python train.py --model_path base.pt --checkpoint c.pt --output_dir out-@",
        "python train.py --checkpoint_dir pretrained/llama",
        "python generate.py --ckpt_dir llama --model_dir m",
        "python main.py train --output_dir train-@",
        "tune run lora --config c checkpointer.checkpoint_dir=llama output_dir=o-@",
        "CK=$SCRATCH/ck; python train.py --load $CK --save $CK-@",
        "export CHECKPOINT_PATH=c.pt; python train.py --load $CHECKPOINT_PATH",
        "export CKPT_DIR=$S/ck; python train.py --load $CKPT_DIR --save $CKPT_DIR-@",
        "N=a; python train.py --config conf/$N.yaml --output_dir $N-@",
        "cp out/base.pt /tmp/init.pt; python train.py --output_dir out-@",
        "if [ $A ]; then ./t.py --load c --save c-@; else ./t.py --load c --save c-@; fi",
        "python train.py >> history.log; echo $$ > pid; wget -O x.log http://h/x",
        "python train.py > >(cat) 2> $ERRORS",
        "WORK_DIR=/code python train.py",
        "docker run img python train.py --output_dir /tmp/o",
    });
    check_scripts({{"export OUTPUT_DIR=o; python train.py --resume $OUTPUT_DIR/last.pt",
                    "export OUTPUT_DIR=o-@; python train.py --resume o/last.pt"}});
}

TEST_CASE_METHOD(IsolationFixture, "commands that use a program's output get the moved path",
                 "[isolation]") {
    check_paths({
        "python train.py --output_dir out-@ && python eval.py --model out-@/final --data d",
        "python train.py --load c --save c-@; python eval.py --load c-@",
        "python train.py --save m-@.pt; python eval.py m-@.pt",
        "rm -rf out-@; mkdir -p out-@/logs; python train.py --output_dir out-@ > out-@/x.txt",
        "python train.py --output_dir out-@; cat ./out-@/metrics.json /w/out-@/x $PWD/out-@/y",
        "python train.py --output_dir out-@; cd out-@ && python ../eval.py",
        "cd sub; python train.py --output_dir out-@; cd ..; cat sub/out-@/m out/m",
        "(cd sub && make); python train.py --output_dir out-@; cat out-@/m",
        "python train.py --output_dir out-@; for f in out-@/*.pt; do python eval.py $f; done",
        "python train.py --output_dir out-@; python eval.py $(ls -t out-@/*.pt | head -1)",
        "python train.py --output_dir out-@; lm_eval --model_args pretrained=out-@,dtype=half",
        "python train.py --output_dir out-@; python -c \"print(open('out-@/m').read(), out)\"",
        "python train.py --output_dir out-@; python - <<END\nload('out-@/m')\nEND\n",
        "python train.py --output_dir out-@; echo out of memory; jq .loss < out-@/m.json",
        "python train.py --output_dir o-@ --data o/data; python eval.py --data o/data --ckpt o-@/m",
        "python train.py --arch bert --output_dir bert-@; python eval.py --arch bert bert-@/m",
        "cp c.yaml out-@/; python train.py --config out-@/c.yaml --load out/m --output_dir out-@",
        "tail -F out-@/log & python train.py --output_dir out-@",
        "trap 'cat out-@/log' EXIT; python train.py --output_dir out-@",
        "D=runs/a-@; python train.py --output_dir $D; python eval.py ${D%/}/best",
        "R=runs/a-@; rm -rf $R; mkdir -p $R/ck; python train.py --output_dir $R/ck",
        "rm -rf runs-@/*; python train.py --output_dir runs-@/a --data runs/data",
        "python train.py --output_dir exp/a-@/ck; python eval.py --exp_dir exp/a-@",
        "python train.py --output_dir runs-@/a; python eval.py runs-@/*/best.pt",
        "for s in 1 2; do python train.py --save o-@/s$s; done; python eval.py o-@/s1 o-@/s2",
        "python train.py --root /d/x --save /d/x/a-@; python eval.py --root /d/x; ls /d/x",
        "[ -d tok-@ ] || python prep.py --output_dir tok-@; python train.py --data_dir tok-@",
        "[[ -f out-@/done ]] || python train.py --output_dir out-@",
        "[ -f o/last.pt ] && python train.py --resume o/last.pt --output_dir o-@",
        "python train.py --output_dir out-@; python -c \"load(join('out-@', 'm'))\"",
        "python train.py --output_dir out-@ && tar czf release/m-@.tar.gz out-@",
        "python train.py --output_dir runs/a-@ && ln -sfn runs/a-@ latest-@",
        "python train.py > metrics-@.txt; cat metrics-@.txt",
        R"(cat > c-@.json <<'END'
{
    "prompt": "hi \ud83d\ude00 \ud55c", "output_dir": "o-@"
}
END
python train.py --config c-@.json)",
        "cat > c-@.yaml <<END\nlr: $LR\noutput_dir: o-@\nEND\npython train.py --config c-@.yaml",
        "python train.py --run_name prod-@; cat runs/prod-@/metrics.txt conf/prod.yaml",
        "python train.py --project runs/train-@ --name a --img_dir images",
        "hf download x --local-dir m; python train.py --model_dir m",
        "python train.py --checkpoint_dir weights/llama --output_dir o-@",
        R"x(sh -c 'cd "$(dirname "$0")"; python t.py --save o-@' jobs/a.sh; cat jobs/o-@/m)x",
        "python train.py --output_dir out-@; cp out-@/m.pt /models/prod/m-@.pt",
        "python train.py --output_dir out-@; aws s3 sync out-@ s3://b/prod-@ --exclude '*.log'",
        "docker run -v $PWD/runs:/r img python train.py --output_dir /r/a-@; cat runs/a-@/m",
    });
    CHECK(result.outputs.at(0).moved == "runs/a-ztune-job7");
}

TEST_CASE_METHOD(IsolationFixture, "a folder that cannot have a sibling gets a subfolder",
                 "[isolation]") {
    check_paths({"python train.py --output_dir ./@ --data d --foo x/y --logdir l-@",
                 "python train.py --output_dir /checkpoints/@",
                 "python train.py --output_dir gs://bucket/@",
                 "python train.py --output_dir $SCRATCH/@ --data $SCRATCH/imagenet",
                 "docker run -v /big/ck:/out/ck img python train.py --save /out/ck/@"});
    host.storage = {false, {"/mnt/vol", "/gcs/*"}, false};
    check_paths({"python train.py --output_dir /mnt/vol/@ --logdir /tmp/a/b --save here",
                 "python train.py --output_dir /gcs/b/@ --logdir /gcs/c/logs-@"});
}

TEST_CASE_METHOD(IsolationFixture, "a run's folder is made if the base job's exists",
                 "[isolation]") {
    host.runs_locally = false;
    CHECK(script("#!/bin/sh\n#SBATCH -c 1\ncd a\npython train.py --save $X/c") ==
          "#!/bin/sh\n#SBATCH -c 1\n[ ! -d \"${X-}\"/c ] || mkdir -p \"${X-}\"/c-@; cd a\n"
          "python train.py --save $X/c-@");
    ProcessSpec process;
    process.expands_dollars = true;
    process.command = {"python", "train.py"};
    process.args = {"--load", "$(CK)", "--save", "$(CK)"};
    process.env = {{"CK", "/v/ck", false}};
    const ProcessSpec result_process = isolated({{process}, {}}).processes[0];
    CHECK(tagged(join(result_process.command, "|") + "|" + join(result_process.args, "|")) ==
          "sh|-c|[ ! -d /v/ck ] || mkdir -p /v/ck-@; exec \"$$@\"|sh|python|train.py|--load|$(CK)|"
          "--save|$(CK)-@");
    CHECK(result_process.env == process.env);
}

TEST_CASE_METHOD(IsolationFixture, "rendered config files are isolated", "[isolation]") {
    for (const auto& [name, after] : Cases{
             {"c.yaml", "lr: 1\noutput_dir: saves/a-@ # here\nresume_from: saves/a/last\n"},
             {"c.yaml", "é: {x: é, save_dir: 'a b-@'}\ncheckpoint:\n  dir: &d ck-@\nlogdir: *d\n"},
             {"c.yaml", "output_dir:\n  o-@\nlog_dir: ${output_dir}/logs\ndata: {path: d}\n"},
             {"c.json", R"({"train":{"outputDir":"o-@","cache_dir":"o/cache"}})"},
             {"c.toml", "[output]\npath = \"o-@\"\n# out_dir = 'x'\n[data]\npath = 'd'\n"},
             {"c.py", "out_dir = 'o-@'\nwork_dir = join('a')\n"},
             {"args.txt", "--lr 1\n--save-dir\no-@\n--logdir=l-@\n"},
         }) {
        const std::string before = replace_all(after, "-@", "");
        const auto job =
            isolated({{script_process("python train.py f/" + name)}, {{name, before}}});
        CHECK(tagged(job.files.at(name)) == after);
    }
    const auto job = isolated({{script_process("python train.py f/c.yaml; python eval.py o/best")},
                               {{"c.yaml", "output_dir: o\npush_to_hub: true\n"}}});
    CHECK(tagged(job.processes[0].command[0]) ==
          "python train.py f/c.yaml; python eval.py o-@/best");
    CHECK(tagged(job.files.at("c.yaml")) == "output_dir: o-@\npush_to_hub: false\n");
}

TEST_CASE_METHOD(IsolationFixture, "training in an init container is isolated", "[isolation]") {
    ProcessSpec init = script_process("python train.py --output_dir o");
    init.is_main = false;
    const auto job = isolated({{script_process("python eval.py o/m"), init}, {}});
    CHECK(tagged(job.processes[0].command[0]) == "python eval.py o-@/m");
    CHECK(tagged(job.processes[1].command[0]) == "python train.py --output_dir o-@");
}

TEST_CASE_METHOD(IsolationFixture, "an init container that trains is checked like the main one",
                 "[isolation]") {
    host.has_local_files = host.runs_locally = false;
    const auto with_init = [&](const std::string& script, const std::string& hidden_variable) {
        ProcessSpec init = script_process(script);
        init.is_main = false;
        init.env.push_back({hidden_variable, std::nullopt, false});
        return isolated({{script_process("python eval.py"), init}, {}}).processes[1];
    };
    files["run.sh"] = "python train.py --output_dir o\n";
    files["fetch.sh"] = "python download.py --output_dir data\n";
    check_contains(error_of([&] { with_init("bash run.sh", "A"); }), "shared: [--output_dir]");
    check_contains(error_of([&] { with_init("python train.py", "OUTPUT_DIR"); }),
                   "shared: [OUTPUT_DIR]");
    CHECK(with_init("python train.py", "WANDB_RUN_ID").env.at(0).text == "job7");
    CHECK(with_init("bash fetch.sh", "OUTPUT_DIR").command == Strings{"bash fetch.sh"});
}

TEST_CASE_METHOD(IsolationFixture, "settings that are listed under shared are not isolated",
                 "[isolation]") {
    shared.names = {"--output-dir", "CK", "hydra.run.dir", "train.log"};
    check_paths({"python train.py --output_dir o --log_dir l-@ hydra.run.dir=h | tee train.log",
                 "CK=c/k; python train.py --save $CK", "OUTPUT_DIR=o-@ python train.py"});
    shared.all = true;
    check_paths({"WANDB_RUN_ID=a python train.py --save c --push_to_hub"});
}

TEST_CASE_METHOD(IsolationFixture, "what cannot be separated is refused", "[isolation]") {
    check_refusal("python train.py --output_dir . && python eval.py",
                  {"working folder", "shared: [--output_dir]"});
    check_refusal("A='--load c --save c'; python train.py $A; python eval.py $A",
                  {"--load", "shared: [--load]"});
    check_refusal("cat > c.json <<'E'\n{\"output_dir\": \"runs\\/a\"}\nE\npython train.py c.json",
                  {"output_dir", "written with escapes"});
    check_refusal("rm -rf out*; python train.py --output_dir out", {"'rm out*' would delete"});
    check_refusal("python train.py --output_dir o; case", {"cannot follow", "[--output_dir]"});
    check_refusal("export OUTPUT_DIR=$S/o; python train.py --resume $OUTPUT_DIR/last.pt",
                  {"--resume must keep the old path", "shared: [OUTPUT_DIR]"});
}

TEST_CASE_METHOD(IsolationFixture,
                 "any script is either refused or unchanged by a second isolation", "[isolation]") {
    const Strings pieces{"python train.py",
                         "python eval.py",
                         " --save ",
                         " --load ",
                         " --logdir=",
                         "out",
                         "out/",
                         "/m.pt",
                         "$D",
                         "\"$D\"",
                         "D=out; ",
                         "export D; ",
                         "; ",
                         " && ",
                         " ",
                         "'",
                         "\"",
                         "cd out; ",
                         "mkdir ",
                         " > ",
                         "..",
                         "$(pwd)/",
                         "python train.py --save out",
                         " --push_to_hub",
                         " --master_port 29500"};
    Random random(17, 0);
    first_port = 12000;
    int changed = 0;
    for (int i = 0; i < 1500; ++i) {
        const std::string before = random_text(random, pieces, 9);
        CAPTURE(before);
        isolation::JobParts once;
        if (error_of([&] { once = isolated({{script_process(before)}, {}}); }).empty()) {
            changed += result.changes.empty() ? 0 : 1;
            CAPTURE(once.processes[0].command[0]);
            std::ignore = error_of([&] { CHECK(isolated(once) == once); });
        }
    }
    CHECK(changed > 200);
}

TEST_CASE("a config setting's offset points to its value", "[isolation]") {
    const Strings pieces{"a",     "out_dir", ": ",  " = ", "\n", "\n  ",    "- ",
                         "'x y'", "\"p/q\"", "{",   "}",   "[",  "]",       ", ",
                         "é",     "# c",     "&k ", "*k",  "\t", "--save ", "\r\n"};
    Random random(18, 0);
    int with_offset = 0;
    for (int i = 0; i < 3000; ++i) {
        const std::string text = random_text(random, pieces, 12);
        CAPTURE(text);
        for (const auto& [key, value, offset] :
             isolation::parse_config_settings(i % 2 == 0 ? "c.yaml" : "c.toml", text)) {
            with_offset += offset ? 1 : 0;
            CHECK((!offset || text.substr(*offset, value.size()) == value));
        }
    }
    CHECK(with_offset > 500);
}

} // namespace ztune
