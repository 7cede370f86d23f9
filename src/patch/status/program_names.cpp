#include "patch/status/program_names.hpp"

namespace ztune::program_names {
namespace {

using shell::Invocation;

/// Words in the name of a program that does a job's main work.
constexpr std::string_view main_words =
    "train training trainer pretrain finetune finetuning sft fit bench benchmark main";

/// Words in the name of a program that sets up, monitors or cleans up.
constexpr std::string_view helper_words =
    "setup install download fetch prepare prep init env check probe has detect count wait warmup "
    "monitor watch watchdog heartbeat upload sync copy backup push export convert plot plots "
    "visualize summarize report notify alert mail slack cleanup clean teardown failure error";

/// Words in the name of a program that processes the results of training.
constexpr std::string_view evaluation_words =
    "eval evaluate test validate score predict infer parse extract collect summary analyze";

/// System tools that `parse_layout` does not classify as utilities.
constexpr std::string_view system_tools =
    "disown jobs killall pgrep pidof diff cmp yes lscpu lsblk lsof lspci uptime top watch vmstat "
    "iostat mpstat dmesg dcgmi rocm-smi ibstat ifconfig ip sysctl mount umount mkfifo md5sum "
    "sha256sum tree less more nl paste column ts logger mail sendmail zip make cmake ninja gcc "
    "g++ cc clang ml spack sinfo sacct sstat scancel sbatch qstat qsub kubectl rclone dvc "
    "cksum fuser lsb_release deactivate dos2unix";

Strings words_in_name(const Invocation& invocation) {
    return split(lower(program_name(invocation)), "._-0123456789");
}

bool name_has_word(const Invocation& invocation, std::string_view words) {
    return std::ranges::any_of(words_in_name(invocation),
                               [&](const std::string& word) { return in_word_list(word, words); });
}

} // namespace

std::string_view program_name(const Invocation& invocation) {
    const std::string_view word = invocation.program().text;
    return contains_any(word, " \n(") ? "" : base_name(word);
}

bool is_main_program(const Invocation& invocation) {
    return name_has_word(invocation, main_words) && !is_helper(invocation);
}

bool is_helper(const Invocation& invocation) {
    if (!name_has_word(invocation, helper_words)) {
        return false;
    }
    // The first word says what a program does, unless the name lists several things.
    return !name_has_word(invocation, main_words) ||
           (in_word_list(words_in_name(invocation).front(), helper_words) &&
            !name_has_word(invocation, "and then"));
}

bool is_user_program(const Invocation& invocation) {
    const Strings words = shell::texts_of(invocation.fields);
    const bool only_prints_help = has(words, "--help") || has(words, "--version");
    const bool manages_ray =
        words[0] == "ray" && words.size() > 1 && in_word_list(words[1], "start stop status");
    const auto& prefixes = invocation.layout.prefixes;
    const bool reads_code =
        !prefixes.empty() && prefixes.back().python && !invocation.input.empty();
    return (invocation.layout.kind != shell::ProgramKind::utility ||
            (reads_code && invocation.layout.runs == shell::Runs::nothing)) &&
           !only_prints_help && !in_word_list(base_name(invocation.program().text), system_tools) &&
           !manages_ray;
}

bool is_evaluation(const Invocation& invocation) {
    return name_has_word(invocation, evaluation_words);
}

bool is_programmable_tool(const Invocation& invocation) {
    return program_name(invocation) == "make" ||
           (program_name(invocation) == "awk" &&
            std::ranges::any_of(invocation.fields, [](const shell::Field& field) {
                return contains(field.text, "BEGIN") || field.text == "-f";
            }));
}

} // namespace ztune::program_names
