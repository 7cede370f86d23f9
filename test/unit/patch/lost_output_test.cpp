#include "patch/lost_output.hpp"

#include "support/test.hpp"

namespace ztune {

TEST_CASE("a script is refused only if it abandons its program or hides the output") {
    for (const auto& [script, words] : Cases{
             {"nohup python train.py --lr 1 &", "background"},
             {"python train.py 2>&1 &\necho $!", "background"},
             {"python train.py & wait $!", ""},
             {"python serve.py >s.log & python bench.py", ""},
             {"python train.py 2>&1 && echo done", ""},
             {"python train.py # a > b & c", ""},
             {"python train.py > train.out 2>&1", "goes to a file"},
             {"python train.py \\\n >>a 2>b", "goes to a file"},
             {"python train.py > a", ""},
             {"python train.py > a 2>&1; echo \"loss: $(tail -1 a)\"", ""},
             {"python train.py > a 2>&1; echo $SECONDS", ""},
             {"tail -F a & python train.py > a 2>&1", ""},
             {"python train.py; python upload.py &", ""},
             {"python train.py & trap wait EXIT", ""},
             {"python train.py | tee a &", "background"},
             {"python train.py &>a; echo done", "goes to a file"},
             {"python train.py > a; cat a", ""},
             {"python train.py 2> errors", ""},
             {"python train.py 2>>errors", ""},
             {"python train.py >&2", ""},
             {"python train.py > /dev/stderr", ""},
             {"python train.py 2>&1 | tee a", ""},
         }) {
        CAPTURE(script);
        ProcessSpec process;
        process.is_script = true;
        process.command = {script};
        const std::string error = error_of([&] { check_for_lost_output({process}, true); });
        CHECK(error.empty() == words.empty());
        check_contains(error, words);
    }
}

} // namespace ztune
