#include "backend/local/format.hpp"
#include "patch/patch.hpp"
#include "support/test.hpp"

using namespace ztune;

namespace {

/// The rules may use `v`, which is absent where the value is null.
Patched patched(const std::string& script, const std::string& rules, const Value& value = {}) {
    const Spec spec = spec_from("job: {kubernetes: {file: f}}\n"
                                "parameters: {u: [1, 2], v: {choices: [1], when: {u: 1}}}\n"
                                "objective: {source: duration, direction: minimize}\npatch: " +
                                rules);
    Scope scope;
    if (!value.is_null()) {
        scope.set("v", value);
    }
    return apply_patch(spec.patch, local::Format(), Json::object({{"command", script}}), false,
                       scope);
}

std::string edited(const std::string& script, const std::string& rules) {
    return patched(script, rules).job["command"].text();
}

std::string warnings(const std::string& script, const std::string& rules = "{env: {V: 5}}") {
    return join(patched(script, rules).warnings, "\n");
}

} // namespace

TEST_CASE("options go to the program in a container") {
    // `@` is where the program's options are.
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
        CHECK(edited(with(""), rules) == with(" -w 2 --gpus 3"));
        CHECK(edited(with(" --gpus 1 -w 1"), rules) == with(" --gpus 3 -w 2"));
        CHECK(edited(with(" --gpus 1 -w 1"), "{command: {remove: [-w]}}") == with(" --gpus 1"));
    }
}

TEST_CASE("a container's own options are the launcher's business") {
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
        CHECK(edited(one[0], "{command: {" + one[1] + "}}") == one[2]);
    }
    for (const std::string script : {"docker run --rm img", "apptainer exec i.sif", "docker run -e",
                                     "apptainer run", "docker run --entrypoint x"}) {
        check_contains(error_of([&] { return edited(script, "{command: {set: {--lr: 1}}}"); }),
                       "would not reach a program");
    }
}

TEST_CASE("an env rule overwrites what a container is given") {
    // The script, then with the value 5, with '0,1' and with null.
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
        CHECK(edited(one[0], "{env: {V: 5}}") == one[1]);
        CHECK(edited(one[0], "{env: {V: '0,1'}}") == one[2]);
        CHECK(edited(one[0], "{env: {V: null}}") == one[3]);
    }
    CHECK(edited("APPTAINERENV_V=2 apptainer run i", "{env: {APPTAINERENV_V: 3, V: 5}}") ==
          "APPTAINERENV_V=3 apptainer run i");
}

TEST_CASE("a variable that a container keeps out gets a warning") {
    CHECK(warnings("docker run i ./a; docker run i ./b") ==
          "ztune sets V for the job, but 'docker run' does not pass it to the program; put this "
          "before the image:  -e V");
    const Cases cases{
        {"docker run img", "'docker run' does not"},
        {"podman run -e VV -e A=V --env-host=false i t", "'podman run' does not"},
        {"docker run -e A=1,V=2 i t -e V", "does not"},
        {"docker run i t $VV V=1", "does not"},
        {"docker run i sh -c 'python t.py $V'", "does not"},
        {"docker run -i i sh <<'EOF'\npython t.py $V\nEOF", "does not"},
        {"echo $V; V=1 docker run i t", "does not"},
        {"docker exec box t", "before the container's name:  -e V"},
        {"docker run --env-file f i t", "may not"},
        {"docker run $OPTS i t", "may not"},
        {"docker run -e $NAME i t", "may not"},
        {"sudo docker run -e V i t", "'sudo docker run' does not"},
        {"sudo docker run i t", "-e V=\"$V\""},
        {"srun singularity -s exec --cleanenv i t", "'singularity exec --cleanenv' does not"},
        {"apptainer exec -e i t", "--env V=\"$V\""},
        {"apptainer exec -fC i t", "'apptainer exec -C' does not"},
        {"apptainer run --containall --env A=1 i", "does not"},
        {"apptainer exec --compat i bash -c 'cd /x; ./t'", "does not"},
        {"singularity exec --oci i t", "does not"},
        {"apptainer exec -eC --env-file f i t", "may not"},
    };
    for (const auto& [script, part] : cases) {
        CAPTURE(script);
        check_contains(warnings(script), part);
    }
    check_contains(warnings("apptainer exec i t", "{env: {LD_LIBRARY_PATH: /x}}"), "does not");
    check_contains(warnings("docker run i t", "{env: {V: '${{ v }}'}}"), "does not");
}

TEST_CASE("a variable that arrives in a container gets none") {
    for (const std::string script : {
             "docker run -e V i t",
             "docker run --env=V --env-file f i t",
             "docker run -ite V=1 i t",
             "podman run --env-host i t",
             "podman run -e 'V*' i t",
             "sudo -E docker run -e V i t",
             "sudo docker run -e V=\"$V\" i t",
             "docker run i t --lr $V",
             "docker run -e LR=${V:-1} i t",
             "docker run i t $((V * 2))",
             "A=\"--lr $V\"; docker run i t $A",
             "sh -c \"docker run i t $V\"",
             "docker run i sh -c \"t $V\"",
             "docker run -i i sh <<EOF\npython t.py $V\nEOF",
             "docker run i env V=1 t",
             "docker run i sh -c 'export V=1; t'",
             "docker run -d --name box -e V i sleep 9; docker exec box t",
             "docker run -d redis; docker run i nvidia-smi; python t.py",
             "apptainer exec --nv -c -B/e i t -e",
             "apptainer exec --cleanenv=false --env-file f i t",
             "apptainer exec -e --env A=1,V=2 i t",
             "SINGULARITYENV_V=1 singularity exec -e i t",
             "export APPTAINERENV_V=$V; apptainer exec -C i t",
             "singularity exec --oci --no-compat i t",
         }) {
        CAPTURE(script);
        CHECK(warnings(script).empty());
        CHECK(warnings(script, "{env: {V: '${{ v }}'}}").empty());
    }
    CHECK(warnings("docker run i t", "{env: {V: null, DOCKER_HOST: h}}").empty());
    CHECK(warnings("apptainer exec -e i t", "{env: {V: 1, APPTAINERENV_V: 1}}").empty());
}

TEST_CASE("a broken container command is edited or refused") {
    const Strings pieces = split("docker run |apptainer exec |sudo |-e|--env|--entrypoint|-it|--|"
                                 " | | |=|,|V|V=1|A=2|$X|'\"'|''|i|sh -c |python ",
                                 "|");
    Random random(7, 0);
    for (int i = 0; i < 2000; ++i) {
        const std::string script = pieces[random.below(2)] + random_text(random, pieces, 10);
        CAPTURE(script);
        for (const std::string rules :
             {"{env: {V: 'a,b'}}", "{env: {V: null}}", "{command: {launcher: {-n: 1}}}"}) {
            CHECK_NOTHROW(error_of([&] { return edited(script, rules); }));
        }
    }
}
