"""Looks for credentials among the lines that a change adds."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from itertools import groupby, pairwise

from swarm.toolchains import is_test_file

# detect-secrets' plugins for keys with a shape of their own. Those that go by entropy or by a variable's name are left
# out, because they can't tell a key from a hash or a fixture.
_PLUGINS = {
    "aws.AWSKeyDetector": "AWS access key",
    "azure_storage_key.AzureStorageKeyDetector": "Azure storage key",
    "basic_auth.BasicAuthDetector": "password in a URL",
    "discord.DiscordBotTokenDetector": "Discord bot token",
    "github_token.GitHubTokenDetector": "GitHub token",
    "gitlab_token.GitLabTokenDetector": "GitLab token",
    "jwt.JwtTokenDetector": "JSON web token",
    "mailchimp.MailchimpDetector": "Mailchimp key",
    "npm.NpmDetector": "npm token",
    "openai.OpenAIDetector": "OpenAI key",
    "pypi_token.PypiTokenDetector": "PyPI token",
    "sendgrid.SendGridDetector": "SendGrid key",
    "slack.SlackDetector": "Slack token",
    "square_oauth.SquareOAuthDetector": "Square secret",
    "stripe.StripeDetector": "Stripe key",
    "telegram_token.TelegramBotTokenDetector": "Telegram bot token",
}
# Shapes that it doesn't know.
_NEWER_SHAPES = {
    "Anthropic key": r"sk-ant-[a-z]+\d\d-[\w-]{32,}",
    "AWS access key": r"(?i:aws_?secret_?access_?key)\W{1,5}([A-Za-z0-9/+]{40})(?![\w/+])",
    "GitHub token": r"github_pat_\w{60,}",
    "Google key": r"AIza[\w-]{35}(?![\w-])|GOCSPX-[\w-]{28}",
    "Hugging Face token": r"hf_[A-Za-z]{34}\b",
    "npm token": r"npm_[A-Za-z0-9]{36}\b",
    "OpenAI key": r"sk-(?:proj|svcacct|admin)-[\w-]{40,}|sk-[A-Za-z0-9]{48}\b",
}
_USUAL_IN_EXAMPLES = ("JSON web token", "password in a URL")
_DOCUMENTS = (".md", ".mdx", ".rst", ".adoc")
_KEY_FILES = (".pem", ".key", ".crt", ".der", ".p8", ".asc")

_RUN = re.compile(r"[\w+/-]{20,}", re.ASCII)
_LONGEST_KEY = 1000
_CONTEXT = 100
_RARE_IN_WORDS = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z](?![a-z]{2}))|[A-Z](?=[A-Z][a-z])")
_CAPITALS = re.compile(r"[A-Z0-9]{16}")
_PLACEHOLDER = re.compile(
    "|".join(
        spelling
        for word in ("example", "sample", "dummy", "fake", "placeholder", "redacted", "changeme", "your", "xxxxx")
        for spelling in (word, word.upper(), word.title())
    )
)
# A header alone is how code recognises a key, so the key's body must follow it.
_PRIVATE_KEY = re.compile(r"(?:BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY|Private-Lines:)(?s:.{0,200}?)([A-Za-z0-9+/]{60})")
_SETTING = re.compile(r"""([\w.-]{1,100})["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'{\[]\S*))""")
_SECRET_NAME = re.compile(r"secret|token(?![is])|passw|pass$|pwd|credential|key$|salt$", re.IGNORECASE)
_LOCAL_SETTINGS = re.compile(r"(^|/)\.env(\.(local|prod|production))?$")
_PUBLIC_NAME = re.compile(r"public|publishable|(url|uri|path|file|dir|host|name|id|model|region)$", re.IGNORECASE)


def suspected_secrets(added: Mapping[str, Sequence[str]], known: Collection[str] = ()) -> list[str]:
    """Findings such as "config.py: AWS access key". They never hold the value."""
    findings = []
    for path, lines in added.items():
        text = "\n".join(lines)
        kinds = set(_shaped_keys(text))
        if is_test_file(path) or path.endswith(_DOCUMENTS):
            kinds.difference_update(_USUAL_IN_EXAMPLES)
        is_test_certificate = is_test_file(path) and path.endswith(_KEY_FILES)
        if not is_test_certificate and any(not _PLACEHOLDER.search(body) for body in _PRIVATE_KEY.findall(text)):
            kinds.add("private key")
        if any(value and value in text for value in known):
            kinds.add("a value from a copied file")
        if _LOCAL_SETTINGS.search(path) and not is_test_file(path) and _names_a_secret(text):
            kinds.add("a secret setting")
        findings += [f"{path}: {kind}" for kind in sorted(kinds)]
    return findings


def _names_a_secret(text: str) -> bool:
    return any(_SECRET_NAME.search(name) and any(values) for name, *values in _SETTING.findall(text))


def secret_values(text: str) -> list[str]:
    """The plausibly secret values in a file of settings, such as .env, JSON or YAML."""
    values = re.findall(r"://[^\s:/@]{0,200}:([^\s/@]{8,200})@", text)
    for name, *forms in _SETTING.findall(text):
        value = "".join(forms)
        if _PUBLIC_NAME.search(name) or "://" in value:
            values += filter(_is_random, re.findall(r"[/=]([\w-]{24,})(?![\w.-])", value) if "://" in value else ())
        elif _SECRET_NAME.search(name) or (_RUN.fullmatch(value.rstrip("=")) and _is_random(value)):
            values.append(value)
    values += _PRIVATE_KEY.findall(text)
    return list(dict.fromkeys(filter(_is_distinctive, values)))


def _is_distinctive(value: str) -> bool:
    """Whether honest work is unlikely to contain this by chance, as it might a word, number, path or reference."""
    ordinary = re.fullmatch(
        r"[A-Za-z][a-z]{0,14}|[\d.]{1,11}|\$[{(]?[A-Z_]+\b.*|<.*>|(\.{1,2}|~)/.*|(/[a-z_.-]+)+", value
    )
    return len(value) >= 8 and not ordinary and not _PLACEHOLDER.search(value)


def _shaped_keys(text: str) -> Iterator[str]:
    # Only the surroundings of key-like runs are searched: most changes have none, and a huge line stays cheap.
    for_search = "\n".join(
        text[max(run.start() - _CONTEXT, 0) : run.end() + _CONTEXT]
        for run in _RUN.finditer(text)
        if len(run[0]) <= _LONGEST_KEY and _is_unlike_words(run[0])
    )
    if not for_search:  # which spares loading the shapes
        return
    for kind, shape in _shapes():
        if any(_is_real(kind, found) for found in shape.finditer(for_search)):
            yield kind


@cache
def _shapes() -> list[tuple[str, re.Pattern[str]]]:
    shapes = [(kind, re.compile(shape, re.ASCII)) for kind, shape in _NEWER_SHAPES.items()]
    for plugin, kind in _PLUGINS.items():
        module, name = plugin.split(".")
        shapes += [(kind, shape) for shape in getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist]
    return shapes


def _is_real(kind: str, found: re.Match[str]) -> bool:
    before = found.string[max(found.start() - 2, 0) : found.start()]
    after = found.string[found.end() : found.end() + _CONTEXT]
    value = max(found.groups(""), key=len, default="")
    if kind != "password in a URL":
        # Inside a hash or encoded data, a shape is chance.
        if re.search(r"(?<!\\)[A-Za-z0-9+]\Z", before) and found[0][0].isalnum() and not value:
            return False
        if kind == "AWS access key" and re.match("[A-Za-z0-9+]", after):
            return False
        if len(value) < 20:
            value = found[0].rpartition("/")[2] if "://" in found[0] else found[0]
    if kind == "JSON web token":
        signature = re.match(r"[\w-]{40,}", after)
        # The sample token that documentation everywhere borrows has the subject 1234567890.
        return bool(signature) and "IxMjM0NTY3ODkw" not in value
    return _is_random(value)


def _is_unlike_words(text: str) -> bool:
    return len(_RARE_IN_WORDS.findall(text)) >= 2 or bool(_CAPITALS.search(text))


def _is_random(value: str) -> bool:
    """Whether enough is left to be a key once counting and repetition (1234, abcd, xxxx) are taken out."""
    if _PLACEHOLDER.search(value) or not _is_unlike_words(value):
        return False
    steps = groupby(pairwise(value), key=lambda pair: ord(pair[1]) - ord(pair[0]) in (0, 1) or pair == ("9", "0"))
    stretches = ((regular, [second for _, second in pairs]) for regular, pairs in steps)
    left = [char for regular, chars in stretches if not regular or len(chars) < 4 for char in chars if char.isalnum()]
    return len(left) >= 15 and len(set(left)) >= 8
