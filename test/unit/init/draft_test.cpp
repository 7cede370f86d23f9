#include "init/draft.hpp"
#include "patch/patch.hpp"
#include "patch/secret_extractor.hpp"
#include "patch/shell/trace.hpp"
#include "platform/platform.hpp"
#include "spec/yaml_quoting.hpp"
#include "support/test.hpp"
#include "util/numbers.hpp"
#include "util/yaml.hpp"

namespace ztune::init {
namespace {

InitRequest command_request(const Strings& words) {
    InitRequest request;
    request.command = words;
    request.folder = fs::current_path();
    request.spec_folder = request.folder;
    return request;
}

LogSource log_source(const std::string& text) {
    return [text](const auto& consume) { consume(text); };
}

std::string draft_text(const Strings& words, const std::string& log = "") {
    const std::vector<LogSource> logs(log.empty() ? 0 : 1, log_source(log));
    const InitRequest request = command_request(words);
    return format_draft(draft_spec(inspect_job(request), logs, request));
}

std::string tuned_summary(const std::string& command, const std::string& log) {
    Strings names;
    for (const Parameter& parameter : spec_from(draft_text({command}, log)).space) {
        names.push_back(parameter.name);
    }
    return join(names, " ");
}

/// Uncomments every parameter and rule.
std::string uncommented(const std::string& text) {
    std::string lines;
    for (std::string line : split(text, "\n")) {
        const std::size_t mark = line.find_first_not_of(' ');
        if (mark > 0 && mark != std::string::npos && line[mark] == '#' &&
            (contains(line, ": {type") || contains(line, ": ${{ "))) {
            line.erase(mark, 2);
        }
        lines += line + "\n";
    }
    return lines;
}

struct StartedProgram {
    Strings words;
    Json env;
};

StartedProgram run_baseline(const Spec& spec) {
    Point point;
    for (const Parameter& parameter : spec.space) {
        point.set(parameter.name, parameter.default_value.value_or(Value::from_text("none")));
    }
    const JobTemplate job_template =
        spec.platform->make_job_template(spec, spec.platform->load_base_job());
    const Json job = apply_patch(spec.patch, *job_template.format, job_template.job, true,
                                 trial_scope(point, "study", 0, 0, "trial"))
                         .job;
    const shell::Trace trace = shell::trace_process(job_template.format->processes(job).at(0));
    StartedProgram started{{}, job["env"]};
    for (const shell::Field& field : trace.invocations.back().fields) {
        started.words.push_back(field.text);
    }
    return started;
}

bool same_setting(const std::string& a, const std::string& b) {
    const std::size_t start = a.find('=') + 1;
    const auto number = parse_decimal(a.substr(start));
    return a == b || (b.starts_with(a.substr(0, start)) && number &&
                      number == parse_decimal(b.substr(start)));
}

Strings awkward_strings() {
    return {"\n",   " ",   "#",        " #",     ": ",   "${{ x }}", "$${{",  "'",
            "\"",   "\\",  "\x1b[31m", "\t",     "é",    "- a",      "{",     "]",
            "null", "1e3", "\u00a0",   "\u2028", "$(x)", "\r",       "a",     "%",
            "*",    "|",   "`",        "---",    ",",    "true",     "\u0085"};
}

TEST_CASE("any text survives a round trip through YAML", "[draft]") {
    Random random(1, 0);
    for (int round = 0; round < 2000; ++round) {
        const std::string text = random_text(random, awkward_strings(), 6);
        const std::string yaml =
            fmt::format("a: {0}\nb: [{0}]\n# {1}\nc:\n- {2}\nd: 1\n", yaml_string(text),
                        comment_text(text), yaml_block(text, 2));
        CAPTURE(yaml);
        const Yaml document = parse_yaml(yaml, "text").at(0);
        REQUIRE(document.entries.size() == 4);
        REQUIRE(document["a"].text == text);
        REQUIRE(document["b"].items.at(0).text == text);
        REQUIRE(document["c"].items.at(0).text == text);
    }
}

TEST_CASE("any drafted spec parses, and its trial 0 is the command", "[draft]") {
    const Strings names{"lr",   "learning-rate", "batch_size", "num-workers", "threads", "momentum",
                        "seed", "dropout",       "alpha",      "not",         "3d",      "model.lr",
                        "amp",  "weight-decay",  "optimizer",  "tile",        "reading"};
    const Strings values{"0",
                         "1",
                         "032",
                         "48",
                         "1e-3",
                         ".5",
                         "3.0E-5",
                         "-1",
                         "adam",
                         "0.9",
                         "1e300",
                         "True",
                         "9223372036854775807"};
    const Strings log_pieces{"loss: 0.5\n",         "val acc=0.7 ",  "12 it/s\r",
                             "Elapsed time: 3 s\n", "a(b) [c]: 4\n", "\xff",
                             "'top-1': 3",          "# x\n",         "${{ y }}: 2"};
    Random random(2, 0);
    const auto any = [&](const Strings& list) { return list[random.below(list.size())]; };
    const auto value = [&] {
        return random.below(5) == 0 ? random_text(random, awkward_strings(), 3) : any(values);
    };
    for (int round = 0; round < 150; ++round) {
        Strings command{"python", "fit" + random_text(random, awkward_strings(), 1) + ".py"};
        for (std::size_t left = random.below(6); left > 0; --left) {
            const std::string name =
                (random.below(6) == 0 ? random_text(random, awkward_strings(), 2) : "") +
                any(names);
            if (random.below(2) == 0) {
                command.insert(command.end(), {"--" + name, value()});
            } else {
                command.push_back(any({"--", "", "+"}) + name + "=" + value());
            }
        }
        const std::string threads = value();
        Strings words = command;
        words.insert(words.begin(), "MKL_NUM_THREADS=" + threads);
        CAPTURE(words);
        const std::string text = draft_text(words, random_text(random, log_pieces, 5));
        CAPTURE(text);
        REQUIRE_FALSE(contains(text, "\x1b"));
        const StartedProgram started = run_baseline(spec_from(text));
        REQUIRE(std::ranges::equal(started.words, command, same_setting));
        REQUIRE(same_setting(started.env["MKL_NUM_THREADS"].text(), threads));
    }
}

TEST_CASE("a suggested range surrounds the job's current value", "[draft]") {
    const Cases cases{
        {"--lr 3e-4", "lr: {type: float, low: 3e-05, high: 0.003, log: true, default: 3e-4}"},
        {"--batch-size=48", "choices: [16, 32, 48, 64, 128], default: 48}"},
        {"--batchSize 1", "batch_size: {type: categorical, choices: [1, 2, 4], default: 1}"},
        {"data.num_workers=0", "num_workers: {type: categorical, choices: [0, 1, 2, 4], default"},
        {"--micro-batch-size 4 --global-batch-size 24", "choices: [1, 2, 4, 8], default: 4}"},
        {"--momentum 0.9", "momentum: {type: float, low: 0.7, high: 0.98, default: 0.9}"},
        {"a.lr=0.1 b.lr=0.2", "b_lr: {type: float, low: 0.02, high: 2, log: true, default: 0.2}"},
    };
    for (const auto& [options, range] : cases) {
        check_contains(draft_text({"python fit.py " + options}), range);
    }
}

TEST_CASE("seeds, ports, lengths, ranks and paths are not even offered", "[draft]") {
    const std::string text = draft_text(
        {"RANK=3 MASTER_PORT=29500 PYTHONHASHSEED=7 torchrun --nnodes 2 --node_rank 2 fit.py "
         "--seed 42 --port 8000 --epochs 10 --max_steps 100 --train-iters 50 --local_rank 2 "
         "-e 10 -s 42 -p 8080 --maxit 9 --val_split 0.2 --test_size 0.2 --scale_lr 1 --n_batch 50 "
         "--data-dir 2024 --pin 1234 --betas 0.9 0.99 trainer.max_epochs=3 --batch-size 8"});
    const Spec spec = spec_from(uncommented(text));
    REQUIRE(spec.space.size() == 1);
    CHECK(spec.space[0].name == "batch_size");
}

TEST_CASE("commented-out rules work once they are uncommented", "[draft]") {
    const std::string command =
        "NCCL_ALGO=Ring torchrun --nproc_per_node 4 fit.py --lr 0.1 --amp --alpha 0.5 --bs 8";
    const Spec spec = spec_from(uncommented(draft_text({command}, "100 samples/s\n")));
    CHECK(spec.space.size() == 6);
    CHECK(join(run_baseline(spec).words, " ") == command.substr(command.find(' ') + 1));
}

TEST_CASE("only settings that affect the objective are tuned", "[draft]") {
    const std::string command = "python fit.py --lr 0.1 --dropout 0.1 --batch-size 8 --workers 2";
    const std::string timed = "epoch 4: accuracy 0.97\nElapsed time: 3.5 seconds\n";
    CHECK(tuned_summary(command, "loss: 0.5\n") == "lr dropout batch_size");
    CHECK(tuned_summary(command, "512 samples/s\n") == "batch_size workers");
    CHECK(tuned_summary(command, "") == "lr batch_size workers");
    CHECK(tuned_summary(command + " --epochs 4", "") == "batch_size workers");
    CHECK(tuned_summary(command + " --epochs 4", timed) == "lr dropout batch_size");
    CHECK(tuned_summary(command + " --epochs 60", timed) == "lr dropout batch_size workers");
    CHECK(tuned_summary(command + " --target-loss 0.1", "") == "lr dropout batch_size workers");
    CHECK(tuned_summary("python fit.py --alpha 0.5 --hidden 64", "loss: 0.5\n") == "alpha");
    CHECK(tuned_summary("python fit.py --size 512", "") == "omp_num_threads");
    CHECK(spec_from(draft_text({"python fit.py --threads 2"}, "loss: 0.5\n")).objective.duration);
}

TEST_CASE("a speed per step is scaled by the tuned batch size", "[draft]") {
    const auto objective = [](const std::string& options, const std::string& log) {
        const Objective found = spec_from(draft_text({"python fit.py " + options}, log)).objective;
        return fmt::format("{} {}", name_of(found.direction), found.value.text());
    };
    CHECK(objective("--bs 8", "4.5 it/s\n") == "maximize bs * reading");
    CHECK(objective("--bs 8", "step time: 0.2\n") == "maximize bs / reading");
    CHECK(objective("--bs 8 --max_steps 100", "") == "maximize bs / reading");
    CHECK(objective("--bs 8 --max_steps 100", "Total time: 2 s\n") == "maximize bs / reading");
    CHECK(objective("--bs 8 --max_steps -1 --epochs 2", "") == "minimize reading");
    CHECK(objective("--threads 8", "step time: 0.2\n") == "minimize reading");
    CHECK(objective("--mbs 2 --global-batch-size 8", "step time: 0.2\n") == "minimize reading");
}

TEST_CASE("a rule that would change the job is commented out", "[draft]") {
    CHECK(tuned_summary("python fit.py --bs 8 --bs 16 --threads 2", "") == "threads");
    CHECK(tuned_summary("OMP_NUM_THREADS=1 python prep.py; python fit.py --bs 8", "") == "bs");
    CHECK(tuned_summary("export OMP_NUM_THREADS=$(nproc); python fit.py", "") == "ztune_run");
    CHECK(tuned_summary("A='--lr 1e-3 --bs 8'; python fit.py $A", "loss: 1\n") == "lr bs");
}

TEST_CASE("a variable that the script computes with is tuned instead of its option", "[draft]") {
    const std::string text =
        draft_text({"BS=32; ACC=$((256 / BS)); python fit.py --batch-size $BS --accum $ACC"});
    check_contains(text, "\n    BS: ${{ batch_size }}");
    CHECK_FALSE(contains(text, "--batch-size:"));
}

TEST_CASE("a draft leaves output paths to isolation, and says so", "[draft]") {
    const std::string draft = draft_text({"python fit.py --lr 0.1 --save c --load c"});
    check_contains(draft, "ztune changes --save by itself");
    CHECK_FALSE(contains(draft, "trial.name"));
    check_contains(draft_text({"fairseq-train data --lr 0.1"}), "changes --save-dir by itself");
    check_contains(draft_text({"yolo train resume=True batch=8"}), "# Warning: with resume");
}

TEST_CASE("a job that run would refuse is drafted, with the reason", "[draft]") {
    const std::string draft = draft_text({"python train.py --bs 8 &"});
    check_contains(draft, "background");
    check_contains(draft, "objective:");
}

TEST_CASE("the likeliest objective comes first, with its value in the log", "[draft]") {
    const Cases cases{
        {"loss: 2.0 | aux_loss: 9.0 | loss_kd: 5.0\n", R"(minimize \bloss: {number} 2)"},
        {"loss=0.5 aux loss=7\n", R"(minimize (?<!aux )\bloss={number} 0.5)"},
        {"step 1 loss 0.5 val loss 0.7\n", R"(minimize \bval loss {number} 0.7)"},
        {"Validation: loss: 0.7\nloss: 0.5\n", R"(minimize \bValidation\b.*?\bloss: {number} 0.7)"},
        {R"({"step": 3, "eval/acc": 0.75, "time": 1700000000.5})",
         R"(maximize "eval/acc": {number} 0.75)"},
        {"{'loss': 0.3}\n{'eval_loss': 4e-1, 'eval_runtime': 2}\n",
         "minimize 'eval_loss': {number} 0.4"},
        {"loss=tensor(0.25, device='cuda:0')\n", R"(minimize \bloss={number} 0.25)"},
        {" * Acc@1 76.1 Acc@5 92.8\n", R"(maximize \bAcc@1 {number} 76.1)"},
        {"\x1b[32m1,234.5 samples/s\x1b[0m\n", R"(maximize {number} samples/s\b 1234.5)"},
        {"loss 0.3 tok/s 900\n", R"(maximize \btok/s {number} 900)"},
        {"Output token throughput (tok/s):     81.5\n",
         R"(maximize \bOutput token throughput \(tok/s\):\s*{number} 81.5)"},
        {"Map: 100%|#| 9/9 [00:00<00:00, 99.0it/s]\n 50%|# | 1/2 [00:01<00:01,  3.5it/s]\r",
         R"(maximize ^ *\d.*\d, +{number}it/s\b 3.5)"},
        {"Loading took 9 s\nElapsed time: 3.2 seconds\n",
         R"(minimize \bElapsed time: {number} seconds\b 3.2)"},
        {"Test: [9/9] Acc@1 33.2 ( 53.1)\n * Acc@1 53.25\n",
         R"(maximize ^(?:(?!\b(?:Test)\b).)*?\bAcc@1 {number} 53.25)"},
        {"best_val_loss=1e9\nloss: 2\nloss: 1\n", R"(minimize \bloss: {number} 1)"},
        {"val_loss: 0.4\ntest_acc: 0.9\n", R"(minimize \bval_loss: {number} 0.4)"},
        {"neg_log_loss: -0.5\n", R"(maximize \bneg_log_loss: {number} -0.5)"},
        {"loss 3 took 1.2s\nloss 2 took 950ms\nloss 1 took 1.1s\n",
         R"(minimize \bloss {number} 1)"},
        {" 50%|# | 1/2 [00:01<00:01,  2.0s/it]\r", R"(maximize ^ *\d.*\d, +{number}it/s\b 0.5)"},
        {"step time: 950 ms\nstep time: 1.2 s\n",
         "minimize \\bstep time: {number} (?:[nu\u00B5m]?s|min)\\b 1200"},
        {"SPS: 1540\n", R"(maximize \bSPS: {number} 1540)"},
        {"loss scale: 1024\nTotal time: 0:01:30\ndone in 1m 20s\napi_key: 12345\nlr: 0.1\n", ""},
    };
    for (const auto& [log, expected] : cases) {
        CAPTURE(log);
        const std::vector<ObjectiveCandidate> list = propose_objectives({log_source(log)}).list;
        CHECK((list.empty()
                   ? ""
                   : fmt::format("{} {} {}", name_of(list[0].direction), list[0].pattern.regex,
                                 list[0].value.value_or(-1))) == expected);
    }
}

TEST_CASE("a speed is read after its warm-up, from the rank that prints it", "[draft]") {
    std::string last_rank = "throughput: 1\n";
    for (int step = 0; step < 11; ++step) {
        last_rank += fmt::format("throughput: {}\n", 100 + step);
    }
    const ObjectiveCandidate best =
        propose_objectives(
            {log_source("loss: 1\n"), log_source("throughput: 7\n"), log_source(last_rank)})
            .list.at(0);
    CHECK(best.pattern.aggregation == Aggregation::median);
    CHECK(best.pattern.skip == 1);
    CHECK(best.value == 105);
}

TEST_CASE("a credential is replaced by a variable, however it is quoted", "[draft]") {
    const Cases cases{
        {"HF_TOKEN=s3cr3t x", R"(HF_TOKEN="${HF_TOKEN:?}" x)"},
        {"x --api-key 's3 cr3t' --pad-token y", R"(x --api-key ''"${API_KEY:?}"'' --pad-token y)"},
        {R"(A="--password=s3cr3t --lr 1")", R"(A="--password=${PASSWORD:?} --lr 1")"},
        {"x --db https://me:s3cr3t@host/db", R"(x --db https://me:"${SECRET:?}"@host/db)"},
        {"x # WANDB_API_KEY=s3cr3t", "x # WANDB_API_KEY=..."},
        {"x --token held-in-mine", R"(x --token "${MINE:?}")"},
        {"A_SECRET_KEY=/JalrXUtnFEMI/K7MDENG/bPx x", R"(A_SECRET_KEY="${A_SECRET_KEY:?}" x)"},
        {"x --password /run/secrets/database1", "x --password /run/secrets/database1"},
        {"docker login -u me -p s3cr3t r", R"(docker login -u me -p "${SECRET:?}" r)"},
        {"curl -u me:s3cr3t url", R"(curl -u me:"${SECRET:?}" url)"},
        {"x --token a --token b", R"(x --token "${TOKEN:?}" --token "${TOKEN_2:?}")"},
        {"x --token $T --use_auth_token True --max-tokens 9",
         "x --token $T --use_auth_token True --max-tokens 9"},
    };
    const SecretExtractor::Environment environment{{"MINE", "held-in-mine"}};
    for (const auto& [script, hidden] : cases) {
        CHECK(SecretExtractor(environment).replace_secrets(script) == hidden);
    }
    check_contains(error_of([] {
                       SecretExtractor(SecretExtractor::Environment{})
                           .replace_secrets("cat <<'E'\nTOKEN=s3cr3t\nE\n");
                   }),
                   "line 2 holds a credential");
}

TEST_CASE("a job is shown without its credentials", "[draft]") {
    const Json job = Json::parse(R"({"args": ["--api-key", "s3", "--lr", "1", "x --hf-token s3 -v"],
        "env": [{"name": "WANDB_API_KEY", "value": "s3"}, {"name": "N", "value": "2"}], "DB_PASSWORD": "s3"})");
    CHECK(mask_job(job).dump() == replace_all(job.dump(), "s3", "***"));
}

} // namespace
} // namespace ztune::init
