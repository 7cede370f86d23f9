#include "patch/hazards.hpp"

#include "support/test.hpp"

namespace ztune {

TEST_CASE("a command that would spoil a study gets a warning, and no other does") {
    for (const auto& [script, words] : Cases{
             {"nohup python train.py --lr 1 &", "background"},
             {"python train.py 2>&1 &\necho $!", "background"},
             {"python train.py & wait $!", ""},
             {"python serve.py >s.log & python bench.py", ""},
             {"python train.py 2>&1 && echo done", ""},
             {"python train.py # a > b & c", ""},
             {"python train.py > train.out 2>&1", "goes to a file"},
             {"python train.py \\\n 2>&1 >>a", "goes to a file"},
             {"python train.py &>a; echo done", "goes to a file"},
             {"python train.py > a; cat a", ""},
             {"python train.py 2> errors", ""},
             {"python train.py 2>>errors", ""},
             {"python train.py >&2", ""},
             {"python train.py > /dev/stderr", ""},
             {"python train.py 2>&1 | tee a", ""},
             {"python train.py --push_to_hub --lr 1", "Hub"},
             {"python train.py --push_to_hub False", ""},
         }) {
        CAPTURE(script);
        Slot slot;
        slot.script = true;
        slot.command = {script};
        const Strings hazards = hazards_in({slot}, true);
        REQUIRE(hazards.size() == (words.empty() ? 0 : 1));
        check_contains(join(hazards, ""), words);
    }
}

} // namespace ztune
