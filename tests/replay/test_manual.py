"""The help, the man page, the completion and the manual agree with the code."""

import re
import shlex
import subprocess

import pytest

from tools.rig.processes import GCBPF, ROOT, gcbpf

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
PARSER = (ROOT / "user/cli/options.c").read_text()
CODE = "".join(path.read_text() for path in ROOT.glob("user/**/*.[ch]"))
HELP = gcbpf("--help").stdout
MAN = re.sub(r"\\f[BIR]|\\", "", (ROOT / "packaging/gcbpf.1").read_text())
SPECS = re.findall(r"""\{"([a-z-]+)", (?:'(.)'|0), (\w+), [^,]+, (.*)\},""", PARSER)
# From a long name to its letter, and whether it takes a value.
OPTIONS = {f"--{name}": (letter, parser != "NULL") for name, letter, parser, _ in SPECS}
COMMANDS = re.findall(r'\[COMMAND_\w+\] = "(\w+)"', PARSER)
ENTRY = r"(?:-(\w), )?(--[a-z-]+)( [A-Z]\S*)?"
ENTRIES = {
    "help": re.findall(rf"^ {{2,6}}{ENTRY} +(.*(?:\n {{20,}}.*)*)", HELP, re.MULTILINE),
    "man page": re.findall(
        rf"^\.TP\n{ENTRY}\n(.*?)^\.[TS]", MAN.replace(".TP", ".T\n.TP"), re.M | re.S
    ),
}


def completed(*words):
    script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _gcbpf "$1"; echo ${COMPREPLY[*]}'
    command = ["bash", "-c", script, ROOT / "packaging/completion.bash", GCBPF, *words]
    return set(subprocess.check_output(command, text=True).split())


def commands_of(mask):
    """In lower case, from a mask such as TRACING | IN(REPORT)."""
    if mask == "ANY":
        return {"trace", "watch", "launch", *COMMANDS}
    if single := re.fullmatch(r"IN\((\w+)\)", mask):
        return {single[1].lower()}
    parts = mask if " | " in mask else re.search(rf"#define {mask} \((.*)\)", PARSER)[1]
    return set().union(*map(commands_of, parts.split(" | ")))


def options_of(command):
    """Long and short."""
    specs = [(name, letter) for name, letter, _, mask in SPECS if command in commands_of(mask)]
    return {f"--{name}" for name, _ in specs} | {f"-{letter}" for _, letter in specs if letter}


def described(text, option):
    return next(words for _, name, _, words in ENTRIES[text] if name == option)


@pytest.mark.parametrize("text", ENTRIES)
def test_every_option_is_described_with_its_letter_and_value(text):
    assert len(OPTIONS) == len(re.findall(r"INTO\(\w+[.\w]*\), |parse_pids, 0", PARSER))
    assert {name: (letter, bool(value)) for letter, name, value, _ in ENTRIES[text]} == OPTIONS


def test_the_completion_offers_every_option():
    assert completed("--") == set(OPTIONS)


def test_every_command_is_listed():
    assert "serve" in COMMANDS and completed("") == set(COMMANDS)
    assert re.findall(r"^  gcbpf ([a-z]+) .*  ", HELP, re.MULTILINE) == COMMANDS
    assert re.findall(r"^\.TP\n\.B ([a-z]+)$", MAN, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("option", ["--hooks", "--format"])
def test_choices_are_those_that_the_parser_takes(option):
    choices = gcbpf(option, "?").stderr.split("expected ")[1].strip()
    table = re.search(r"\{(%s[^}]*)\}" % f'"{choices.split(",")[0]}"', PARSER)[1]
    assert re.findall(r'"(\w+)"', table) == re.split(", | or ", choices)
    assert all(choices in described(text, option) for text in ENTRIES)
    assert completed(option, "") == set(re.split(", | or ", choices))
    assert not any(gcbpf(option, choice, "--help").returncode for choice in completed(option, ""))


@pytest.mark.parametrize("command", ["serve", "report"])
def test_a_commands_own_options_stand_under_its_name(command):
    own = {f"--{name}" for name, _, _, mask in SPECS if commands_of(mask) == {command}}
    shared = (options_of(command) & set(OPTIONS)) - own - {"--verbose", "--help", "--version"}
    for text, end in ((HELP, "\n\n"), (MAN, ".SS")):
        section = text.split(f"For {command}")[1].split(end)[0]
        named = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", section))
        assert own <= named <= options_of(command)
        if command == "report":  # it lists the others that it takes, each by one name
            assert {o for o in shared if not {o, f"-{OPTIONS[o][0]}"} & named} == set()


DEFAULTS = {
    "--max-jvms": ("256", "DEFAULT_MAX_JVMS 256\n"),
    "--listen": ("127.0.0.1:9477", 'DEFAULT_LISTEN "127.0.0.1:9477"'),
    "--grace": ("5m", "DEFAULT_GRACE_NS (300 * SECOND)"),
    "--history-size": ("16M", "DEFAULT_HISTORY_BYTES (16 << 20)"),
    "--debug-dir": ("/usr/lib/debug", '"/usr/lib/debug"'),
    "--kubelet-logs": ("/var/log", '"/var/log"'),
    "--hooks": ("auto", "{\n    HOOKS_AUTO,"),
}


@pytest.mark.parametrize("text", ENTRIES)
def test_defaults_are_the_codes(text):
    stated = {name: re.findall(r"\(default (\S+)\)", words) for _, name, _, words in ENTRIES[text]}
    assert {name: found for name, found in stated.items() if found} == {
        name: [default] for name, (default, _) in DEFAULTS.items()
    }
    assert [source for _, source in DEFAULTS.values() if source not in CODE] == []


def test_the_man_page_lists_the_environment():
    section = MAN.split(".SH ENVIRONMENT")[1].split(".SH")[0]
    listed = re.findall(r"[A-Z_]{4,}", "".join(re.findall(r"^\.B.*\n", section, re.MULTILINE)))
    assert set(listed) == set(re.findall(r'(?:getenv\("|"(?=SUDO_))(\w+)', CODE))


def test_the_manual_lists_every_metric_and_alert():
    served = set(re.findall(r'"(gcbpf_[a-z_]+)"', CODE))
    assert set(re.findall(r"`(gcbpf_[a-z_]+)`", PAGES[ROOT / "docs/fleet.md"])) == served
    alerts = set(re.findall(r"alert: (\w+)", (ROOT / "deploy/alerts.yml").read_text()))
    for page in ("deploying", "symptoms"):
        assert set(re.findall(r"`((?:Jvm|Gcbpf)\w+)`", PAGES[ROOT / f"docs/{page}.md"])) == alerts


@pytest.mark.parametrize(
    "table, page", [("findings", "findings"), ("causes", "verdicts"), ("activities", "profile")]
)
def test_the_manual_explains_every_code(table, page):
    codes = re.findall(
        r'^[A-Z]+\(\w+, "(\w+)"', (ROOT / f"user/model/{table}.def").read_text(), re.M
    )
    assert codes and [c for c in codes if f"`{c}`" not in PAGES[ROOT / f"docs/{page}.md"]] == []


def commands_in(text):
    """The arguments of each gcbpf command that stands at the start of a line or of a quotation."""
    pattern = r"(?:^ *(?:\$ )?|`|&& |\| )(?:sudo )?gcbpf ((?:-|%s)[^`#|&\n]*)" % "|".join(COMMANDS)
    return [shlex.split(found.split("  ")[0]) for found in re.findall(pattern, text, re.MULTILINE)]


def test_the_manuals_commands_are_accepted():
    examples = [HELP.split("Examples:")[1], MAN.split(".SH EXAMPLES")[1], *PAGES.values()]
    commands = [words for text in examples for words in commands_in(text)]
    assert len(commands) > 50
    for words in commands:
        filled = ["4242" if word == "PID" else word for word in words]
        own = words[: words.index("--")] if "--" in words else words
        tracing = "launch" if "--" in words else "trace" if "-p" in words else "watch"
        given = {word for word in own if word.startswith("-") and word != "-"}
        assert given <= options_of(words[0] if words[0] in COMMANDS else tracing), words
        # --help ends it once the values have been parsed. Prose may name an option without one.
        assert words[-1] in given or gcbpf("--help", *filled).returncode == 0, words


def anchors(text):
    titles = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", text, flags=re.DOTALL), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_every_page_is_listed():
    broken = []
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            if not target.exists() or (anchor and anchor not in anchors(PAGES[target])):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", PAGES[ROOT / "README.md"], re.MULTILINE)
    assert {ROOT / name for name in listed} == set(ROOT.glob("docs/*.md"))


def test_the_daemonset_names_this_version():
    version = gcbpf("--version").stdout.split()[1]
    assert f"image: gcbpf:{version}\n" in (ROOT / "deploy/daemonset.yaml").read_text()
