#include "study/inputs/fingerprints.hpp"
#include "support/test.hpp"

#include <random>

using namespace ztune;
using namespace ztune::inputs;

namespace {

using Texts = std::map<std::string, std::string>;

/// A reader whose files are kept in memory, below `/w`.
class MemoryReader : public InputReader {
public:
    MemoryReader(const Texts& texts, bool remote) : texts_(&texts), remote_(remote) {}

    Files read(const Strings& paths) override {
        Files files;
        for (const std::string& path : paths) {
            const auto found =
                path.starts_with("/w/") ? texts_->find(path.substr(3)) : texts_->end();
            files[path] = found != texts_->end() ? std::optional(InputFile{"1", found->second})
                                                 : std::nullopt;
        }
        return files;
    }
    std::string version(const std::string& /*path*/) override { return "1"; }
    [[nodiscard]] bool is_remote() const override { return remote_; }
    [[nodiscard]] std::string describe(const std::string& path) const override { return path; }

private:
    const Texts* texts_;
    bool remote_;
};

/// Returns the names of the files that a command is found to read, in order.
std::string find_inputs(const std::string& command, const Texts& texts, bool remote = false) {
    ProcessSpec process;
    process.is_script = true;
    process.command = {command};
    Fingerprints found({std::make_unique<MemoryReader>(texts, remote), "/w", "."}, {});
    found.record({{{}, {process}}});
    Strings names;
    for (const Json all = found.to_json(); const auto& file : all["files"].members()) {
        names.push_back(file.key.substr(3));
    }
    return join(names, " ");
}

Texts sample_project() {
    return {
        {"train.py", "import os, util as u\nfrom net import (\n  layers,  # unused\n)\n"},
        {"util.py", ""},
        {"unused.py", ""},
        {"net/__init__.py", ""},
        {"net/layers.py", "from .ops import add\n"},
        {"net/ops.py", ""},
        {"net/__main__.py", "from . import ops"},
        {"a.py", ""},
        {"sub/a.py", ""},
        {"reads.py", "open('model.yaml')\nopen('results.json')\n# 'c.yaml'\n"},
        {"writes.py", "open('c.yaml', 'w')"},
        {"c.yaml", "lr: 1"},
        {"model.yaml", ""},
        {"outer.yaml", "deepspeed: ds.json\ntrain_file: x.json\n# c.yaml\n"},
        {"ds.json", "{}"},
        {"x.json", "{}"},
        {"results.json", "{}"},
        {"train.json", "[]"},
        {"input.txt", "text"},
        {"args.txt", "--config\nc.yaml\n"},
        {"last.ckpt", "x"},
        {"env.sh", "PROGRAM=a.py"},
        {"venv/bin/activate", ""},
        {"sub/run.sh", "cd \"$(dirname \"$0\")\"\npython a.py \"$@\""},
        {"sub/up.sh",
         "ROOT=$(cd \"$(dirname \"${BASH_SOURCE[0]}\")/..\" && pwd)\npython $ROOT/a.py"},
        {"append.sh", "echo x >> \"$1\""},
        {"loop.sh", "sh loop.sh; sh loop.sh"},
        {"tool", "#!/bin/sh\npython a.py"},
        {"bench", std::string("\177ELF\0", 5)},
        {"bench.cu", ""},
        {"app.py", "@hydra.main(config_path='conf', config_name='base')"},
        {"conf/base.yaml", "defaults: [_self_, {net: small}, {optional db: null}]"},
        {"conf/net/small.yaml", "defaults: [common]"},
        {"conf/net/common.yaml", ""},
        {"conf/net/large.yaml", ""},
    };
}

void check_input_cases(const Cases& cases) {
    for (const auto& [command, expected] : cases) {
        INFO(command);
        CHECK(find_inputs(command, sample_project()) == expected);
        CHECK(find_inputs(command, sample_project(), true) == expected);
    }
}

} // namespace

TEST_CASE("inputs: programs are found, with what they import, source and run") {
    check_input_cases({
        {"python train.py", "net/__init__.py net/layers.py net/ops.py train.py util.py"},
        {"python3 -u -m net", "net/__init__.py net/__main__.py net/ops.py"},
        {"torchrun --nproc_per_node 2 -m net.ops", "net/__init__.py net/ops.py"},
        {"python -c 'import util'", "util.py"},
        {"python - <<E\nimport util\nE", "util.py"},
        {"cd sub && srun python a.py | tee log", "sub/a.py"},
        {"(cd sub && ls); python a.py", "a.py"},
        {"(cd sub; python a.py > $(date).log)", "sub/a.py"},
        {"bash -c 'cd sub; ls'; python a.py", "a.py"},
        {"bash -c 'cd sub; python a.py'", "sub/a.py"},
        {"cd $SLURM_SUBMIT_DIR/sub; python a.py", "sub/a.py"},
        {"bash sub/run.sh --config ../c.yaml", "c.yaml sub/a.py sub/run.sh"},
        {"sub/up.sh", "a.py sub/up.sh"},
        {". venv/bin/activate; source env.sh; python $PROGRAM", "a.py env.sh"},
        {"./tool", "a.py tool"},
        {"./bench", "bench"},
        {"sh loop.sh", "loop.sh"},
        {"docker run -v $PWD/sub:/code -w /code image python a.py", "sub/a.py"},
        {"docker run image python a.py", ""},
        {"apptainer exec x.sif python a.py", "a.py"},
    });
}

TEST_CASE("inputs: config files are found, with the files that they name") {
    check_input_cases({
        {"python a.py --config=c.yaml", "a.py c.yaml"},
        {"python a.py model.yaml", "a.py model.yaml"},
        {"D=.; CONFIG=$D/c.yaml python a.py", "a.py c.yaml"},
        {"python a.py @args.txt", "a.py args.txt c.yaml"},
        {"python a.py $(cat args.txt)", "a.py args.txt c.yaml"},
        {"python a.py < c.yaml", "a.py c.yaml"},
        {"llamafactory-cli train outer.yaml", "ds.json outer.yaml"},
        {"accelerate launch --config_file c.yaml a.py", "a.py c.yaml"},
        {"python reads.py", "model.yaml reads.py"},
        {"python reads.py --config c.yaml", "c.yaml reads.py"},
        {"python app.py", "app.py conf/base.yaml conf/net/common.yaml conf/net/small.yaml"},
        {"python app.py net=large lr=1", "app.py conf/base.yaml conf/net/large.yaml"},
        {"cp c.yaml out/c.yaml; python a.py", "a.py c.yaml"},
    });
}

TEST_CASE("inputs: outputs, data and checkpoints are left out") {
    check_input_cases({
        {"python a.py results.json train.json input.txt last.ckpt", "a.py"},
        {"python a.py --train_file x.json --save_config c.yaml -o model.yaml", "a.py"},
        {"cat > c.yaml <<E\nlr: 1\nE\npython a.py --config c.yaml", "a.py"},
        {"F=c.yaml; echo x >\"$F\"; python a.py --config $F", "a.py"},
        {"sed -i s/a/b/ a.py c.yaml; python a.py --config c.yaml", ""},
        {"cp model.yaml c.yaml; python a.py --config c.yaml", "a.py model.yaml"},
        {"echo x | tee c.yaml; python a.py --config c.yaml", "a.py"},
        {"sh append.sh c.yaml", "append.sh"},
        {"python writes.py --config c.yaml", "writes.py"},
        {"nvcc bench.cu -o bench && ./bench", "bench.cu"},
        {"make && ./bench", ""},
    });
}

TEST_CASE("inputs: local and remote readers find the same files in random scripts and programs") {
    const Strings pieces = split("python|sh|.|cd|a.py|x.sh|y.py|c.yaml|sub|(|)|$(|\"|'|`|\n|;|>|<|"
                                 "$0|$1|${|}|dirname|pwd|import|from|..|-m|-c|=|@|hydra|\xff|\\|&&",
                                 "|");
    std::mt19937 random(7); // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
    const auto text = [&] {
        std::string made;
        for (auto length = random() % 10; length > 0; --length) {
            made += pieces[random() % pieces.size()] + (random() % 4 == 0 ? "" : " ");
        }
        return made;
    };
    for (int round = 0; round < 300; ++round) {
        Texts texts = sample_project();
        texts["x.sh"] = text();
        texts["y.py"] = text();
        texts["c.yaml"] = text();
        INFO(texts["x.sh"] + "\n" + texts["y.py"] + "\n" + texts["c.yaml"]);
        const std::string command = "sh x.sh; python y.py --config c.yaml";
        CHECK(find_inputs(command, texts) == find_inputs(command, texts, true));
    }
}
