#pragma once

#include "patch/isolation/isolation.hpp"
#include "support/test.hpp"

namespace ztune {

/// Isolates jobs that start in /w, as the run `job7`.
struct IsolationFixture {
    isolation::JobHost host{{}, "/w", "/w", false, true, {}, nullptr};
    SharedSettings shared;
    std::optional<int> first_port;
    /// The job's own files, by their paths below /w.
    std::map<std::string, std::string> files;
    isolation::IsolationResult result;

    static ProcessSpec script_process(const std::string& script) {
        ProcessSpec process;
        process.is_script = true;
        process.command = {script};
        return process;
    }

    isolation::JobParts isolated(isolation::JobParts job) {
        host.read_file = [this](const std::string& path) {
            const auto file = files.find(replace_all(path, "/w/", ""));
            return file != files.end() ? std::optional(file->second) : std::nullopt;
        };
        result = isolation::isolate({&host, &shared, "job7", first_port}, job);
        return job;
    }

    /// In the result, `@` stands for the run's tag.
    static std::string tagged(const std::string& text) {
        return replace_all(text, "ztune-job7", "@");
    }

    std::string script(const std::string& text) {
        const std::string after =
            tagged(isolated({{script_process(text)}, {}}).processes[0].command[0]);
        // The line that makes a folder has a test of its own.
        return host.runs_locally && after.starts_with("[ ! -d") ? after.substr(after.find("; ") + 2)
                                                                : after;
    }

    /// An empty expectation means that the script stays as it is.
    void check_scripts(const Cases& cases) {
        for (const auto& [before, after] : cases) {
            CAPTURE(before);
            std::string text;
            CHECK(error_of([&] { text = script(before); }).empty());
            CHECK(text == (after.empty() ? before : after));
        }
    }

    /// Each script is the expected result. The input is the same script without its `-@` and `/@`.
    void check_paths(const Strings& scripts) {
        for (const std::string& after : scripts) {
            check_scripts({{replace_all(replace_all(after, "-@", ""), "/@", ""), after}});
        }
    }

    void check_refusal(const std::string& text, const Strings& parts) {
        CAPTURE(text);
        const std::string message = error_of([&] { script(text); });
        for (const std::string& part : parts) {
            check_contains(message, part);
        }
    }
};

} // namespace ztune
