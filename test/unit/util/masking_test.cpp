#include "util/masking.hpp"

#include "support/test.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

std::string mask_with_setting(const std::string& name, const std::string& value) {
    Masker one;
    one.add_setting(name, value);
    return one.mask("got " + value + " here");
}

TEST_CASE("masking hides the value of a secret variable wherever it appears") {
    for (const auto& [name, value] : Cases{{"HF_TOKEN", "opensesame"},
                                           {"PGPASSWORD", "hunter"},
                                           {"DB_PASS", "two words"},
                                           {"MYSQL_PWD", "314159"},
                                           {"WANDB_API_KEY", "0123456789abcdef"},
                                           {"DEPLOY_KEY", "correct-horse-battery"},
                                           {"AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG/bPx"},
                                           {"AWS_ACCESS_KEY_ID", "GOOG1EXAMPLE5KEY"},
                                           {"HF_TOKEN_READ", "a1b2c3d4e5f6g7"},
                                           {"IMAGE_REGISTRY_TOKEN", "opensesame"},
                                           {"SLURM_JWT", "abc.def.ghi"},
                                           {"--hub_token", "opensesame"},
                                           {"accessToken", "opensesame"}}) {
        CAPTURE(name);
        CHECK(mask_with_setting(name, value) == "got *** here");
    }
}

TEST_CASE("masking leaves ordinary settings alone") {
    for (const auto& [name, value] : Cases{{"TOKENIZERS_PARALLELISM", "false"},
                                           {"MAX_TOKENS", "2048"},
                                           {"MAX_TOKEN_LEN", "131072"},
                                           {"TOKENIZER", "EleutherAI/pythia160m-deduped"},
                                           {"EOS_TOKEN", "<|endoftext|>"},
                                           {"--pool_token", "mean"},
                                           {"SORT_KEY", "validation_accuracy"},
                                           {"LOSS_KEY", "val_loss"},
                                           {"S3_KEY", "models/resnet50.pt"},
                                           {"BACKWARD_PASS", "fused"},
                                           {"cls_pw", "0.123456"},
                                           {"HF_TOKEN_PATH", "token-of-robot1234"},
                                           {"secretName", "wandb-7f9c8d6b5a"},
                                           {"DB_PASSWORD", "/run/secrets/db"},
                                           {"USE_AUTH_TOKEN", "True"},
                                           {"PWD", "/home/me"},
                                           {"HF_TOKEN", "${{ token }}"}}) {
        CAPTURE(name);
        CHECK(mask_with_setting(name, value) == "got " + value + " here");
        CHECK(Masker().mask(name + "=" + value) == name + "=" + value);
    }
}

TEST_CASE("masking finds unknown secrets in a log by their shapes and names") {
    const std::string random = "q7Zx41LmNp0aRt5Vw8Yb3Cd6Ef9Gh2Jk";
    for (const std::string line :
         {"401 for hf_@", "bad key sk-proj-@", "ghp_@ expired", "https://me:@@hub/x",
          "https://@@github.com/x", "Authorization: Bearer @", "'Authorization': 'Basic @'",
          "+ export WANDB_API_KEY=@", "train.py --hub_token @ --lr 1", "{'api_key': '@', 'n': 1}",
          "  password: @", "https://h/f?sv=1&sig=@&se=2", "Namespace(token='@', lr=1)"}) {
        const std::size_t at = line.find('@');
        const std::string shown = Masker().mask(line.substr(0, at) + random + line.substr(at + 1));
        CAPTURE(line, shown);
        CHECK(!contains(shown, random.substr(0, 6)));
        CHECK(!contains(shown, random.substr(26)));
        CHECK(shown.ends_with("***" + line.substr(at + 1)));
    }
    CHECK(Masker().mask("DB_PASSWORD=hunter {\"secret\": \"a b c\"}") ==
          "DB_PASSWORD=*** {\"secret\": \"***\"}");
}

TEST_CASE("masking leaves prose about secrets alone") {
    for (const std::string line :
         {"sh: 1: HF_TOKEN: parameter not set", "error: --api-key is required",
          "SyntaxError: Unexpected token: 'import'", "secret \"wandb\" not found",
          "password: authentication failed", "time_per_token=0.012345 ms/token: 12.5ms",
          "sk-learn-pipeline-search-ab12cd-3", "docker://ubuntu:22.04@sha256:0a1b2c",
          "ssh://git@host/x at 9367981c60f5798b6c41c66d1ec79131362878488",
          "cannot get a token: https://login.example.com/oauth2/v2", "KeyError: 'input_ids'"}) {
        CHECK(Masker().mask(line) == line);
    }
}

TEST_CASE("masking finds secrets in every part of a job") {
    Masker one;
    one.add_job(Json::parse(R"({
        "env": [{"name": "A_TOKEN", "value": "first"}, {"name": "N", "value": "plain"}],
        "Environment": {"DB_PASSWORD": 24681357, "DB": "postgres://me:second@db/x"},
        "args": ["--api-key", "third", "--password=four th", "--name", "kept"],
        "script": "#SBATCH --export=ALL,B_TOKEN=fifth\nexport C_SECRET='sixth'\nx --token seventh"})"));
    CHECK(one.mask("first 24681357 second third four th fifth sixth seventh") ==
          "*** *** *** *** *** *** *** ***");
    CHECK(one.mask("plain kept postgres") == "plain kept postgres");
}

TEST_CASE("masking takes only literal secrets from a program's source") {
    Masker one;
    one.add_source("login(password=password, api_key=args.api_key)\nkey = os.environ['K']\n"
                   "api_key = 'a1b2c3d4'\nexport DB_PASSWORD=hunter\n");
    CHECK(one.mask("password args.api_key a1b2c3d4 hunter") == "password args.api_key *** ***");
}

TEST_CASE("masking recognises a secret that is escaped, split into lines or truncated") {
    Masker one;
    one.add_setting("PASSWORD", "p@ss/w\"rd");
    one.add_setting("PRIVATE_KEY", "BEGIN\nMIIEvQ0BADANBgk1\nqhkiG9w0BAQEFAAS\nEND");
    CHECK(one.mask(R"(p%40ss%2Fw%22rd p@ss/w\"rd)") == "*** ***");
    CHECK(one.mask("BEGIN qhkiG9w0BAQEFAAS") == "BEGIN ***");
    CHECK(one.mask("0BADANBgk1 and MIIEvQ0BAD... and qhkiG9w0B") == "*** and ***... and ***");
    CHECK(excerpt("401 for hf_" + std::string(34, 'x') + " at the hub", 20) ==
          "401 for *** at the h...");
}

TEST_CASE("masking hides a weak password only as a word, and not where it names the study") {
    Masker one;
    one.add_setting("PASSWORD", "test");
    one.add_setting("DB_PASSWORD", "123456");
    CHECK(one.mask("test test_loss latest 0.123456 123456") == "*** test_loss latest 0.123456 ***");
    one.keep_visible("outputs/test");
    CHECK(one.mask("outputs/test/trial_0.txt") == "outputs/test/trial_0.txt");
}

TEST_CASE("masking leaves no secret in random text, also when it has only the hashes") {
    Random random(7, 0);
    const Strings pieces{" ",   "\n",  "=",   ":", "'",   "\"",      "\\", "\xff", "é", "--token",
                         "key", "...", "://", "@", "hf_", "Bearer ", "*",  "x",    "1"};
    const auto noise = [&] { return random_text(random, pieces, 12); };
    for (int round = 0; round < 500; ++round) {
        const std::string secret =
            fmt::format("s{:07}{}", random.below(10'000'000), round % 2 == 0 ? "/+é" : "");
        Masker first;
        first.add_setting("MY_TOKEN", secret);
        Masker later;
        later.add_hashes(Json::parse(first.hashes().dump()));
        const std::string text = noise() + secret + noise() + secret + noise();
        CAPTURE(text);
        for (const Masker* const candidate : {&first, &later}) {
            const std::string shown = candidate->mask(text);
            REQUIRE(!contains(shown, secret.substr(0, 6)));
            REQUIRE(valid_utf8(shown) == shown);
        }
        REQUIRE(later.hashes() == first.hashes());
    }
}

} // namespace
} // namespace ztune
