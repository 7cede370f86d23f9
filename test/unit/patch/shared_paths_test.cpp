#include "patch/shared_paths.hpp"

#include "support/test.hpp"

namespace ztune {
namespace {

std::string found_in(const std::string& script, const Storage& storage = {}) {
    Slot slot;
    slot.script = true;
    slot.command = {script};
    Strings found;
    for (const SharedPath& one : shared_paths({slot}, storage)) {
        found.push_back(
            one.name + (one.certain ? " " : "? ") +
            (one.own.empty() ? one.path : replace_all(one.own, "${{ trial.name }}", "N")));
    }
    return join(found, ", ");
}

} // namespace

TEST_CASE("places that a job writes to are told from those that it reads") {
    for (const auto& [options, found] : Cases{
             {"--output_dir out --logging-dir=/l/", "--output_dir out/N, --logging-dir /l/N"},
             {"--save /c --load /c", "--save /c/N, --load /c/N"},
             {"--save /c --load /pretrained", "--save /c/N"},
             {"--save c --resume c/last.pt", "--save c/N, --resume c/last.pt"},
             {"--log-file a/b.log", "--log-file a/N-b.log"},
             {"--output llama-3.1", "--output llama-3.1/N"},
             {"trainer.default_root_dir=r --ckpt_dir c",
              "trainer.default_root_dir r/N, --ckpt_dir? c/N"},
             {"--out $HOME/o", "--out $HOME/o"},
             {"--out o/$(date +%s) --save s/$RANDOM", ""},
             {"--data-dir d --cache_dir c --model_name_or_path m --init-checkpoint-dir i", ""},
             {"--save-interval 5 --log-level info --output json --log-file /dev/null --save", ""},
         }) {
        CAPTURE(options);
        CHECK(found_in("python train.py " + options) == found);
    }
}

TEST_CASE("only a path on storage that others see is shared") {
    const std::string script = "python t.py --out /data/o --save /database/s --log-dir s3://b/l";
    CHECK(found_in(script, {false, {"/data/"}}) == "--out /data/o/N, --log-dir s3://b/l/N");
    CHECK(found_in("python t.py --out o", {false, {}}).empty());
}

} // namespace ztune
