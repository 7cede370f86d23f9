#include "patch/patch.hpp"
#include "platform/local/format.hpp"
#include "support/test.hpp"

using namespace ztune;

namespace {

const char* const tuned = "{V: '${{ v }}'}";

Json patch_job_env(const Json& job, const std::string& env) {
    const Spec spec =
        spec_from("job: {kubernetes: {file: f}}\nparameters: {v: [5]}\n"
                  "objective: {source: duration, direction: minimize}\npatch: {env: " +
                  env + "}");
    return apply_patch(spec.patch, local::LocalFormat(), job, true,
                       {{{"v", Value::from_integer(5)}}})
        .job;
}

std::string patch_script_env(const std::string& script, const std::string& env = tuned) {
    return patch_job_env(Json::object({{"command", script}}), env)["command"].text();
}

/// In each script, `@` marks the place of the added text.
void check_additions(const Cases& cases, const std::string& env) {
    for (const auto& [script, added] : cases) {
        CHECK(patch_script_env(replace_all(script, "@", ""), env) ==
              replace_all(script, "@", added));
    }
}

} // namespace

TEST_CASE("a tuned variable is passed through each wrapper") {
    check_additions(
        {
            {"docker run --rm@ img", " -e V"},
            {"podman run -e VV -e A=V@ i t -e V", " -e V"},
            {"docker exec -it@ box ./t", " -e V"},
            {"docker compose -f c.yaml run --rm -T@ train python t.py", " -e V"},
            {"docker run@ $OPTS i t", " -e V"},
            {"docker run -i@ i sh <<'EOF'\npython t.py $V\nEOF", " -e V"},
            {"docker run -d@ i python t.py; docker wait box", " -e V"},
            {"sudo docker run -e V@ i t", " -e V=5"},
            {"sudo apptainer exec@ i t", " --env V=5"},
            {"singularity exec --cleanenv@ i t", " --env V=5"},
            {"apptainer exec --env-file f@ i t", " --env V=5"},
            {"env -i@ A=1 ./t", " V=5"},
            {"env -@ python t.py", " V=5"},
            {"env -i --@ ./t", " V=5"},
            {"sudo -n -u bob@ ./t", " V=5"},
            {"sudo@ sh -c 'echo $V > /sys/x'", " V=5"},
            {"su@ - bob -c 'python t.py'", " --whitelist-environment=V"},
            {"srun --export=A,B=1@ ./t", ",V"},
            {"srun --export $LIST@ python t.py", ",V"},
            {"mpirun@ -np 2 ./t", " -x V"},
            {"mpiexec@ --map-by node ./t", " -x V"},
            {"mpiexec -n 2@ ./t", " env V=5"},
            {"module load mpich; mpirun -n 2@ ./t", " env V=5"},
            {"mpiexec@ -genvnone ./t", " -genv V 5"},
            {"mpirun -envlist A@ ./t", ",V"},
        },
        tuned);
    CHECK(patch_script_env("srun --export=NONE ./t") == "srun --export=V ./t");
    CHECK(patch_script_env("srun --export V=1,A ./t") == "srun --export V,A ./t");
    CHECK(patch_script_env("env -u V -uV -u W ./t") == "env -u W ./t");
    CHECK(patch_script_env("env -i sudo bash -c 'docker run i env -i ./t'") ==
          "env -i V=5 sudo V=5 bash -c 'docker run -e V i env -i V=5 ./t'");
}

TEST_CASE("a wrapper that passes the variable, or runs no program, is left alone") {
    for (const std::string script :
         {"docker run -e V i t", "docker run --env=V --env-file f i t", "sudo -E ./t",
          "sudo --preserve-env=A,V ./t", "sudo nvidia-smi -pl 300; python t.py",
          "docker run -d redis; docker run i nvidia-smi; python t.py", "srun --export=ALL ./t",
          "mpirun -ppn 2 ./t", "mpirun -x V ./t", "env A=1 ./t", "apptainer exec i t",
          "ssh host mkdir x; ssh store ./clean; python t.py", "ssh host env V=\"$V\" python t.py",
          "ssh -o SendEnv=V host python t.py", "kubectl get pods; ./t"}) {
        CHECK(patch_script_env(script) == script);
    }
    CHECK(patch_script_env("docker run i t", "{V: null, DOCKER_HOST: h, PATH: /bin}") ==
          "docker run i t");
}

TEST_CASE("a value that is not tuned stays out of the command") {
    check_additions(
        {
            {"docker run@ i t", " -e V"},
            {"sudo@ -u bob ./t", " --preserve-env=V"},
            {"bash -c 'env -i@ ./t'", " V=\"$V\""},
            {"apptainer exec -e i t", ""},
            {"ssh host python t.py", ""},
        },
        "{V: secret}");
    const Json job =
        patch_job_env(Json::object({{"command", "sudo apptainer exec -e i t"}}), "{V: secret}");
    CHECK(job["env"]["APPTAINERENV_V"].text() == "secret");
    check_contains(job["command"].text(), "--preserve-env=APPTAINERENV_V");
    CHECK_FALSE(contains(job["command"].text(), "secret"));
}

TEST_CASE("a variable with a template in the job itself is passed too") {
    const Json job =
        Json::parse(R"({"command": "docker run i t", "env": {"A": "${{ v }}", "B": "1"}})");
    CHECK(patch_job_env(job, "{}")["command"].text() == "docker run -e A i t");
    CHECK(patch_script_env("export A=\"x${{ v }}\"; env -i ./t", "{}") ==
          "export A=\"x5\"; env -i A=x5 ./t");
    CHECK(patch_script_env("A=${{ v }}; export A; A=${A:-1}; sudo ./t", "{}") ==
          "A=5; export A; A=${A:-1}; sudo A=5 ./t");
    CHECK(patch_script_env("A=${{ v }}; docker run i t $A", "{}") == "A=5; docker run i t $A");
}

TEST_CASE("lent GPUs are passed only to a container that numbers them as the host does") {
    const std::string env = "{CUDA_VISIBLE_DEVICES: '3'}";
    check_additions({{"docker run --gpus all@ i t", " -e CUDA_VISIBLE_DEVICES"},
                     {"docker run --gpus device=$CUDA_VISIBLE_DEVICES i t", ""}},
                    env);
    check_contains(error_of([&] { return patch_script_env("docker run --gpus 1 i t", env); }),
                   "the same GPUs");
}

TEST_CASE("a tuned variable that cannot be passed is refused") {
    for (const std::string script :
         {"ssh -p 22 host python t.py", "ssh host 'cd x; V=1 ./t $V'",
          "ssh host bash <<'EOF'\npython t.py\nEOF", "ssh worker python t.py & python t.py",
          "kubectl exec pod -- ./t"}) {
        CAPTURE(script);
        check_contains(error_of([&] { return patch_script_env(script); }),
                       "put env V=\"$V\" before");
    }
}
