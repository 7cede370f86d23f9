#include "patch/patch.hpp"
#include "platform/local/format.hpp"
#include "support/test.hpp"

using namespace ztune;

namespace {

std::string patch_container(const std::string& script, const std::string& rules) {
    const Spec spec = spec_from("job: {kubernetes: {file: f}}\n"
                                "parameters: {u: [1, 2]}\n"
                                "objective: {source: duration, direction: minimize}\npatch: " +
                                rules);
    return apply_patch(spec.patch, local::LocalFormat(), Json::object({{"command", script}}), false,
                       {})
        .job["command"]
        .text();
}

} // namespace

TEST_CASE("option rules edit the program inside a container") {
    // `@` marks where the program's options go.
    for (const std::string script : {
             "singularity exec -e img.sif python train.py@",
             "singularity exec -ew sandbox ./train@",
             "singularity exec --overlay o.img -B/x --new-switch img.sif ./train@",
             "apptainer exec --nv -B /x --cleanenv \"$IMG\" bash -c 'cd /x; python t.py@'",
             "apptainer exec -e \"$C\" bash <<EOF\npython t.py@\nEOF",
             "apptainer exec $BIND $X -w $C ./train@",
             "apptainer run img.sif@",
             "apptainer -c my.conf run --app fit -w $IMG@",
             "srun singularity --silent exec -e img.sif ./train@",
             "srun --cpu-bind singularity exec -w img ./train@",
             "$LAUNCH apptainer exec -w img ./train@",
             "docker run -v a:b --gpus all -w /x -e A img ./train@",
             "docker run -itw /x --shm-size=1g --memory-swap -1 python ./train@",
             "docker --context c container run --init -w /x img sh -c './train@'",
             "docker exec -it -w /x box ./train@",
             "podman exec -l ./train@",
             "sudo -E docker run -w /x img ./train@",
             "docker run $DOCKER_OPTS -w /x \"${MORE[@]}\" $IMAGE ./train@",
             "docker run $X --rm -w /x $Y img:1 ./train@",
             "docker run -w /x img --quiet@",
             "docker run -w /x --entrypoint ./train img@",
             "docker run -w /x --entrypoint bash img -c 'python t.py@; echo done'",
             "docker run -w /x --entrypoint '' img ./train@",
             "docker pull img; docker run -w /x img ./train@; docker rm -w",
         }) {
        const auto with = [&](std::string_view options) {
            return std::string(script).replace(script.rfind('@'), 1, options);
        };
        const char* const rules = "{command: {set: {-w: 2, --gpus: 3}}}";
        CHECK(patch_container(with(""), rules) == with(" -w 2 --gpus 3"));
        CHECK(patch_container(with(" --gpus 1 -w 1"), rules) == with(" --gpus 3 -w 2"));
        CHECK(patch_container(with(" --gpus 1 -w 1"), "{command: {remove: [-w]}}") ==
              with(" --gpus 1"));
    }
}

TEST_CASE("launcher rules edit a container's options, and other rules edit its program's") {
    const std::vector<Strings> cases{
        {"docker run --gpus all img ./t --gpus 1", "launcher: {--gpus: 2}",
         "docker run --gpus 2 img ./t --gpus 1"},
        {"docker run img ./t", "launcher: {--cpus: 2}", "docker run --cpus 2 img ./t"},
        {"srun apptainer exec -c i.sif ./t", "launcher: {-c: 2}",
         "srun -c 2 apptainer exec -c i.sif ./t"},
        {"docker run --entrypoint torchrun img t.py", "launcher: {--nnodes: 2}",
         "docker run --entrypoint torchrun img --nnodes 2 t.py"},
        {"docker run img lr=1 x=2", "set: {lr: 2}", "docker run img lr=2 x=2"},
        {"docker run --gpus all i ./a; docker run i ./b --gpus 1", "set: {--gpus: 2}",
         "docker run --gpus all i ./a; docker run i ./b --gpus 2"},
    };
    for (const Strings& one : cases) {
        CHECK(patch_container(one[0], "{command: {" + one[1] + "}}") == one[2]);
    }
    for (const std::string script : {"docker run --rm img", "apptainer exec i.sif", "docker run -e",
                                     "apptainer run", "docker run --entrypoint x"}) {
        check_contains(
            error_of([&] { return patch_container(script, "{command: {set: {--lr: 1}}}"); }),
            "would not reach a program");
    }
}

TEST_CASE("an env rule overwrites a variable that is passed to a container") {
    // Each row is a script, followed by the results for the values 5, '0,1' and null.
    const std::vector<Strings> cases{
        {"docker run -e V=1 -l V=1 i t", "docker run -e V=5 -l V=1 i t",
         "docker run -e V=0,1 -l V=1 i t", "docker run -l V=1 i t"},
        {"docker run -eV=1,A=2 i t", "docker run -eV=5 i t", "docker run -eV=0,1 i t",
         "docker run i t"},
        {"docker run -ite V=1 i t", "docker run -ite V=5 i t", "docker run -ite V=0,1 i t",
         "docker run -ite V i t"},
        {"apptainer exec -e --env=V=1,2 i t", "apptainer exec -e --env=V=5 i t",
         "apptainer exec -e --env=V=0,1 i t", "apptainer exec -e i t"},
        {"apptainer exec --env 'A=1,V=2' i t", "apptainer exec --env 'A=1,V=5' i t",
         "apptainer exec --env 'A=1,\"V=0,1\"' i t", "apptainer exec --env 'A=1' i t"},
        {"apptainer exec --env \"V=2,A=$A\" i t", "apptainer exec --env \"V=5,A=$A\" i t",
         R"(apptainer exec --env "\"V=0,1\",A=$A" i t)", "apptainer exec --env \"A=$A\" i t"},
        {R"(apptainer exec --env '"V=1,2",A=1' i t)", R"(apptainer exec --env '"V=5",A=1' i t)",
         R"(apptainer exec --env '"V=0,1",A=1' i t)", "apptainer exec --env 'A=1' i t"},
        {"export APPTAINERENV_V=2; apptainer run i", "export APPTAINERENV_V=5; apptainer run i",
         "export APPTAINERENV_V=0,1; apptainer run i", "unset APPTAINERENV_V; apptainer run i"},
    };
    for (const Strings& one : cases) {
        CHECK(patch_container(one[0], "{env: {V: 5}}") == one[1]);
        CHECK(patch_container(one[0], "{env: {V: '0,1'}}") == one[2]);
        CHECK(patch_container(one[0], "{env: {V: null}}") == one[3]);
    }
    CHECK(patch_container("APPTAINERENV_V=2 apptainer run i", "{env: {APPTAINERENV_V: 3, V: 5}}") ==
          "APPTAINERENV_V=3 apptainer run i");
}

TEST_CASE("a malformed container command is either edited or refused with an error") {
    const Strings pieces = split("docker run |apptainer exec |sudo |-e|--env|--entrypoint|-it|--|"
                                 " | | |=|,|V|V=1|A=2|$X|'\"'|''|i|sh -c |python ",
                                 "|");
    Random random(7, 0);
    for (int i = 0; i < 2000; ++i) {
        const std::string script = pieces[random.below(2)] + random_text(random, pieces, 10);
        CAPTURE(script);
        for (const std::string rules :
             {"{env: {V: 'a,b'}}", "{env: {V: null}}", "{command: {launcher: {-n: 1}}}"}) {
            CHECK_NOTHROW(error_of([&] { return patch_container(script, rules); }));
        }
    }
}
