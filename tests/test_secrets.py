import base64
import random
import string
import subprocess
import sys

import pytest

from swarm.dispatcher.landing.secrets import secret_values, suspected_secrets


def noise(size, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(size).choices(alphabet, k=size))


AWS = "AKIA" + noise(16, string.ascii_uppercase + "234567")
HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"
TOKEN = f"eyJ{noise(33)}.eyJ{noise(60)}.{noise(43)}"
KEYS = [
    ("AWS access key", AWS),
    ("AWS access key", f"aws_secret_access_key = {noise(40)}"),
    ("GitHub token", "ghp_" + noise(36)),
    ("GitHub token", f"github_pat_{noise(22)}_{noise(59)}"),
    ("GitLab token", "glpat-" + noise(20)),
    ("Slack token", f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}"),
    ("Slack token", f"https://hooks.slack.com/services/T{noise(8)}/B{noise(9)}/{noise(24)}"),
    ("Stripe key", "sk_live_" + noise(99)),
    ("OpenAI key", "sk-proj-" + noise(156)),
    ("Anthropic key", f"sk-ant-api03-{noise(93)}AA"),
    ("Google key", "AIza" + noise(35)),
    ("private key", f"{HEADER}\n{noise(64)}"),
    ("private key", f"{HEADER}\\n{noise(64)}\\n"),
]


@pytest.mark.parametrize("path", ["config.py", "README.md", "tests/test_a.py", "package-lock.json"])
@pytest.mark.parametrize(("kind", "key"), KEYS, ids=[kind for kind, _ in KEYS])
def test_a_key_is_named_without_its_value(path, kind, key):
    assert suspected_secrets({path: f'x = "{key}"'.splitlines()}) == [f"{path}: {kind}"]
    assert suspected_secrets({path: ["Use this", *key.splitlines(), "here"]}) == [f"{path}: {kind}"]


@pytest.mark.parametrize(
    "line",
    [
        "AKIA" + "IOSFODNN7" + "EXAMPLE",
        "ghp_" + "x" * 36,
        "ghp_" + string.ascii_lowercase + "1234567890",
        "sk-ant-api03-" + "your-key-goes-here-" * 3,
        f"https://hooks.slack.com/services/T{'0' * 8}/B{'0' * 8}/{'X' * 24}",
        f'"integrity": "sha512-{noise(40)}{AWS}{noise(26)}=="',
        f'sha256 = "{noise(64, "0123456789abcdef")}"',
        f"postgres://user:password@localhost/db?application={noise(30)}",
        f"if text.startswith('{HEADER}'):",
        f"task-{noise(48)}",
        'password = "correct horse"',
    ],
)
def test_placeholders_and_hashes_pass(line):
    assert suspected_secrets({"a.py": [line]}) == []


@pytest.mark.parametrize(
    ("fixture", "source", "lines"),
    [
        ("tests/certs/a.key", "deploy/a.key", [HEADER, noise(64)]),
        ("tests/test_a.py", "a.py", [TOKEN]),
        ("docs/a.md", "a.py", [f"postgres://app:{noise(24)}@db.internal/app"]),
    ],
)
def test_ordinary_fixtures_pass_only_where_fixtures_belong(fixture, source, lines):
    assert [finding.partition(":")[0] for finding in suspected_secrets({fixture: lines, source: lines})] == [source]


def test_a_key_is_found_at_the_end_of_a_huge_line():
    blob = base64.b64encode(random.Random(0).randbytes(2**20)).decode()
    assert suspected_secrets({"a.js": [f"{blob} {'sk-' * 10**5} {'//a1' * 10**5} '{AWS}'"]}) == ["a.js: AWS access key"]


def test_ordinary_code_is_judged_without_the_library():
    code = (
        "import sys; from swarm.dispatcher.landing.secrets import suspected_secrets;"
        "suspected_secrets({'a.py': ['def test_a_rather_long_name_in_utf8(): AbstractWidgetFactoryBuilder()']});"
        "print('detect_secrets' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_copied_values_are_found_anywhere():
    added = {"tests/a.py": ["x = 'only-for-this-machine'"], "b.py": ["x = 1"]}
    assert suspected_secrets(added, ["only-for-this-machine", ""]) == ["tests/a.py: a value from a copied file"]


def test_only_plausible_secrets_are_taken_from_a_copied_file():
    lines = [
        "\ufeffTOKEN=only-for-this-machine # why",
        "export DB_PASSWORD='two words 9'",
        "DATABASE_URL=postgres://app:s3cr3t-pw@localhost:5432/app",
        f"OTHER={noise(32)}",
        '{"client_secret": "from-json-1", "port": 8080}',
        "DEBUG=true",
        "HOST=localhost",
        "NODE_ENV=development",
        "POSTGRES_PASSWORD=postgres",
        "API_KEY=your-key-here",
        "API_TOKEN=${OTHER_TOKEN}",
        "SSH_KEY=/etc/app/key.pem",
        "TOKEN_URL=https://example.org/token",
        "MAX_TOKENS=10000000",
        "TOKENIZER=bert-base-uncased",
        "LLM=claude-sonnet-4-5-20250929",
        "BUCKET=acme-s3-uploads-eu-west-1",
    ]
    wanted = {"only-for-this-machine", "two words 9", "s3cr3t-pw", noise(32), "from-json-1"}
    assert set(secret_values("\r\n".join(lines))) == wanted
