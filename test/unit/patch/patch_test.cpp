#include "patch/patch.hpp"
#include "patch/shell/trace.hpp"
#include "platform/kubernetes/format.hpp"
#include "platform/local/format.hpp"
#include "support/test.hpp"

using namespace ztune;

namespace {

Patch parse_patch(const std::string& yaml) {
    return spec_from("job: {kubernetes: {file: f}}\nparameters: {v: [1]}\n"
                     "objective: {source: duration, direction: minimize}\npatch: " +
                     yaml)
        .patch;
}

Scope scope_with_value(const Value& value) {
    return {{{"v", value}}};
}

Json patch_local(const std::string& script, const Patch& patch, const Value& value) {
    return apply_patch(patch, local::LocalFormat(), Json::object({{"command", script}}), true,
                       scope_with_value(value))
        .job;
}

const char* const set_rate = "{command: {set: {--lr: '${{ v }}'}}}";

/// A PyTorchJob whose Master and Worker have these containers.
Json pytorch_job(const std::string& master, const std::string& worker) {
    Json job;
    job.ensure("/spec/pytorchReplicaSpecs/Master/template/spec/containers") = Json::parse(master);
    job.ensure("/spec/pytorchReplicaSpecs/Worker/template/spec/containers") = Json::parse(worker);
    return job;
}

Json patch_cluster(const Json& job, const Patch& patch, const Value& value) {
    return apply_patch(patch, kube::KubernetesFormat(*kube::find_kind("PyTorchJob"), ""), job, true,
                       scope_with_value(value))
        .job;
}

std::string containers(const Json& job, const std::string& role) {
    return job.at("/spec/pytorchReplicaSpecs")[role].at("/template/spec/containers").dump();
}

} // namespace

TEST_CASE("every byte that is not edited stays") {
    const std::vector<Strings> cases{
        {"python  t.py\t--lr   0.1  \\\n  --b='2' # --lr 3\n", set_rate,
         "python  t.py\t--lr   0.5  \\\n  --b='2' # --lr 3\n"},
        {"python t.py \\\n  --b 2  >log 2>&1&\nwait", set_rate,
         "python t.py \\\n  --b 2 --lr 0.5  >log 2>&1&\nwait"},
        {"A='--b 2   --lr=1' ; python t.py $A", set_rate, "A='--b 2   --lr=0.5' ; python t.py $A"},
        {"O=/o; sh -c \"python t.py $O\"", set_rate, "O=/o; sh -c \"python t.py $O --lr 0.5\""},
        {"python t.py \\\n  --resume x \\\n  --b 2\n", "{command: {remove: [--resume]}}",
         "python t.py \\\n  --b 2\n"},
        {"export  V=1 # threads\nV=2 python t.py", "{env: {V: '${{ v }}'}}",
         "export  V=0.5 # threads\nV=0.5 python t.py"},
        {"export V=1; export A=1 V=2; V=3 python t.py", "{env: {V: null}}",
         "unset V; export A=1; python t.py"},
        {"python t.py --a_b 2", "{command: {set: {--a-b: 1}}}", "python t.py --a_b 1"},
        {"python t.py 'unclosed", "{env: {V: 1}}", "python t.py 'unclosed"},
    };
    for (const Strings& one : cases) {
        CHECK(patch_local(one[0], parse_patch(one[1]), Value::from_real(0.5))["command"].text() ==
              one[2]);
    }
}

TEST_CASE("an ambiguous edit is refused or gives a warning") {
    const auto warnings = [](const std::string& script) {
        return join(apply_patch(parse_patch("{command: {set: {--a-b: 1}}}"), local::LocalFormat(),
                                Json::object({{"command", script}}), true, {})
                        .warnings,
                    "");
    };
    const auto error_for = [&](const std::string& script) {
        return error_of([&] { return warnings(script); });
    };
    check_contains(error_for("python prep.py; bash train.sh"), "several commands");
    check_contains(error_for("python prep.py; ./fit --a-b 2"), "several commands");
    check_contains(error_for("python t.py --a-b 30 60"), "'--a-b: [VALUE, 60]'");
    check_contains(warnings("python t.py --a-b q k --x"), "leaves 'k' in place");
    CHECK(warnings("python train.py; bash upload.sh").empty());
    CHECK(warnings("bash setup.sh; python t.py --a-b x data; upload y").empty());
}

TEST_CASE("a null template leaves its word out, unless an option may need it") {
    CHECK(patch_local("python t.py --a=${{ v }} x ${{ v }}", {}, {})["command"].text() ==
          "python t.py x");
    check_contains(error_of([] { return patch_local("python t.py --a ${{ v }}", {}, {}); }),
                   "could leave --a without its value");
}

TEST_CASE("any value arrives as one word, however deep the quoting") {
    const Strings pieces = split("a| |'|\"|\\|$|`|(|)|;|\n|*|#|&|{|}|~|=|!|\xC3\xA9|$(X)|$$", "|");
    const Patch patch = parse_patch(set_rate);
    Random random(7, 0);
    for (int i = 0; i < 500; ++i) {
        std::string script = i % 2 == 0 ? "python t.py --lr 1" : "python t.py";
        for (std::size_t depth = random.below(4); depth > 0; --depth) {
            script = random.below(2) == 0
                         ? "sh -c '" + quoted(script, shell::Quote::single) + "'"
                         : "C=\"" + quoted(script, shell::Quote::double_) + R"("; eval "$C")";
        }
        const std::string text = random_text(random, pieces, 6);
        const Json job = patch_local(script, patch, Value::from_text(text));
        const shell::Trace trace = shell::trace_process(local::LocalFormat().processes(job).at(0));
        const shell::Fields& fields = trace.invocations.back().fields;
        CAPTURE(script, text, job.dump());
        REQUIRE(fields.size() == 4);
        REQUIRE(fields[3].text == text);
    }
}

TEST_CASE("a damaged script is refused, or edited so that it still parses") {
    const std::string script =
        "set -e\nA=(--lr 1 \"x y\")\nif [[ -n $B ]]; then C=\"--b $(date)\"; fi\n"
        "f() { case $1 in a) cat <<E\n$C\nE\n;; esac; }\nf a\n"
        "for i in `seq 2`; do sh -c \"python t.py ${A[*]} ${C:-z}\" 2>&1 | tee $((i+1)); done # "
        "c\n";
    const Strings pieces =
        split("'!\"!\\!$!`!(!)!{!}![!]!;!\n! !#!&!|!<!>!=!$(!${!<<!\\\n!$@!--lr", "!");
    const Patch patch = parse_patch("{env: {B: 1}, command: {set: {--lr: '${{ v }}', --new: 1}}}");
    Random random(8, 0);
    int edited = 0;
    for (int i = 0; i < 4000; ++i) {
        const std::string damaged = mutated(random, script, pieces);
        Json job;
        if (error_of([&] { job = patch_local(damaged, patch, Value::from_text("v")); }).empty()) {
            CAPTURE(damaged, job["command"].text());
            REQUIRE(error_of([&] {
                        return shell::trace_process(local::LocalFormat().processes(job).at(0));
                    }).empty());
            ++edited;
        }
    }
    CHECK(edited > 500);
}

TEST_CASE("many optional additions are traced, and a script that grows too large is refused") {
    std::string optional = "A='--lr 1'\n";
    std::string doubling = optional;
    for (int i = 0; i < 40; ++i) {
        optional += fmt::format("if x; then A=\"$A --o{} 1\"; else A+=' --p'; fi\n", i);
        doubling += "A=\"$A $A\"\n";
    }
    const Patch patch = parse_patch("{command: {set: {--lr: 2}, remove: [--o17]}}");
    CHECK(patch_local(optional + "python t.py $A", patch, {})["command"].text() ==
          replace_all(replace_all(optional, "--lr 1", "--lr 2"), "--o17 1", " ") +
              "python t.py $A");
    check_contains(error_of([&] { return patch_local(doubling, patch, {}); }),
                   "too much to follow");
    check_contains(error_of([&] { return patch_local(std::string(5000, '('), patch, {}); }),
                   "never closed");
}

TEST_CASE("a container's command and args are edited as one list, safe from $(VAR)") {
    const Json job = patch_cluster(
        pytorch_job(R"([{"name":"proxy"},{"name":"pytorch","command":["python"],"args":["t.py"]}])",
                    R"json([{"name":"pytorch","command":["sh","-c"],"args":["python t.py $$ $(A)"],
                         "env":[{"name":"A","value":"--lr 1"},{"name":"V","valueFrom":{}}]}])json"),
        parse_patch("{env: {V: '${{ v }}'}, command: {set: {--lr: '${{ v }}'}}}"),
        Value::from_text("$(X)"));
    CHECK(containers(job, "Master") ==
          R"json([{"name":"proxy"},{"name":"pytorch","command":["python"],)json"
          R"json("args":["t.py","--lr","$$(X)"],"env":[{"name":"V","value":"$$(X)"}]}])json");
    CHECK(containers(job, "Worker") ==
          R"json([{"name":"pytorch","command":["sh","-c"],"args":["python t.py $$ $(A)"],)json"
          R"json("env":[{"name":"A","value":"--lr '$$(X)'"},{"name":"V","value":"$$(X)"}]}])json");
}

TEST_CASE("command rules skip a replica that only waits, but never one that may train") {
    const std::string master = R"([{"name":"pytorch","args":["--lr","1"]}])";
    const auto worker_after = [&](const std::string& command) {
        const Json job = pytorch_job(master, R"([{"name":"pytorch","command":)" + command + "}]");
        return containers(patch_cluster(job, parse_patch(set_rate), Value::from_integer(2)),
                          "Worker");
    };
    CHECK_FALSE(contains(worker_after(R"(["sleep","infinity"])"), "--lr"));
    check_contains(worker_after(R"(["./train"])"), R"(["./train","--lr","2"])");
    check_contains(error_of([&] { return worker_after(R"(["bash","run.sh"])"); }), "of Worker");
    check_contains(error_of([&] { return worker_after("[]"); }), "its image's own command");
}

TEST_CASE("fields and a file's templates keep their types") {
    Json base = pytorch_job(R"([{"name":"pytorch","env":[{"name":"N","value":"${{ v }}"}]}])",
                            R"([{"name":"pytorch"}])");
    base.ensure("/spec/a") = "${{ v * 2 }}";
    base.ensure("/spec/gone") = 1;
    const Json job = patch_cluster(
        base,
        parse_patch("{fields: {/spec/b/c: {n: '${{ v }}', t: 'x${{ v }}'}, /spec/gone: null}}"),
        Value::from_integer(2));
    CHECK(job.at("/spec/a").dump() == "4");
    CHECK(job.at("/spec/b").dump() == R"({"c":{"n":2,"t":"x2"}})");
    CHECK_FALSE(job["spec"].has("gone"));
    check_contains(containers(job, "Master"), R"("value":"2")");
    check_contains(error_of([&] {
                       return patch_cluster(base, parse_patch("{env: {RANK: 1}}"),
                                            Value::from_integer(2));
                   }),
                   "operator sets that variable");
}

TEST_CASE("an absent appended word removes the flag before it only if it is that flag's value") {
    for (const auto& [word, appended] : Cases{
             {"'-x' if v else null", " --flag"},
             {"'--x' if v else null", " --flag"},
             {"null if v > 1 else 'k=v'", " --flag"},
             {"v", ""},
             {"'-1' if v else 'a--b'", ""},
             {"1 if v == '--x' or '-y' != v else 2", ""},
         }) {
        CAPTURE(word);
        const Patch patch = parse_patch("{command: {append: [--flag, \"${{ " + word + " }}\"]}}");
        const Json base = Json::object({{"command", "python t.py"}});
        CHECK(apply_patch(patch, local::LocalFormat(), base, true, {}).job["command"].text() ==
              "python t.py" + appended);
    }
}
