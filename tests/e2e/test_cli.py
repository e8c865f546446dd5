"""Help, the version, and bad command lines."""

import re
import shutil

import pytest

from harness import ROOT


def commands(kp):
    listing = kp.run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def test_version(kp):
    version = re.search(r"kernpath VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert kp.run("--version").stdout == f"kernpath {version}\n"


def test_every_command_has_help_with_examples(kp):
    assert {"record", "env", "report", "list", "doctor"} <= set(commands(kp))
    for command in commands(kp):
        text = kp.run(command, "--help").stdout
        assert text.startswith(f"Usage: kernpath {command}")
        assert f"kernpath {command}" in text.split("Examples:")[1]
        assert kp.run("help", command).stdout == kp.run(command, "-h").stdout == text
        assert max(map(len, text.splitlines())) <= 80
    assert list(kp.folder.iterdir()) == []


def test_every_option_is_in_the_manual(kp):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for command in commands(kp):
        flags = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", kp.run("help", command).stdout, re.M)
        assert flags and [flag for flag in flags if flag not in manual] == []


@pytest.mark.parametrize(
    "line, status, says",
    [
        ("", 2, "no command"),
        ("recrod", 2, "did you mean record?"),
        ("--verison", 2, "did you mean --version?"),
        ("help frobnicate", 2, "unknown command 'frobnicate'"),
        ("record", 125, "needs a command"),
        ("record --", 125, "needs a command"),
        ("record --froce touch ran", 125, "did you mean --force?"),
        ("record -output x touch ran", 125, "did you mean --output?"),
        ("record -Z touch ran", 125, "kernpath record --help"),
        ("record -o", 125, "--output needs a value"),
        ("record -o -- touch ran", 125, "--output needs a value"),
        ("record --output= touch ran", 125, "--output takes a value"),
        ("record --stacks=all touch ran", 125, "auto|native|python|none"),
        ("record --sources=opencl,nvxt touch ran", 125, "did you mean nvtx?"),
        ("record --sources=, touch ran", 125, "--sources takes"),
        ("record --cupti missing.so touch ran", 125, "missing.so"),
        ("record --cupti /usr touch ran", 125, "the library itself"),
        (f"record --run-id={'x' * 201} touch ran", 125, "--run-id takes"),
        ("env --format json", 2, "sh|dotenv"),
        ("env touch ran", 2, "kernpath record -- touch"),
        ("list", 2, "devices"),
        ("list devcies", 2, "devices"),
        ("doctor now", 2, "no arguments"),
        ("report summary /usr", 2, "/usr"),
        ("report", 2, "no trace"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(kp, line, status, says):
    result = kp.run(*line.split(), status=status)
    (message,) = result.stderr.splitlines()
    assert message.startswith("kernpath: ") and says in message
    assert result.stdout == ""
    assert list(kp.folder.iterdir()) == []


def test_a_bad_variable_is_named_unless_a_flag_overrides_it(kp):
    env = {"KERNPATH_GRAPHS": "some"}
    assert "KERNPATH_GRAPHS takes" in kp.run("record", "true", env=env, status=125).stderr
    kp.run("record", "--graphs=whole", "true", env=env)


def test_errors_hold_no_control_characters(kp):
    message = kp.run("record", "a\nb\x1b[2J\x9b\udcff é", status=127).stderr
    assert message.endswith("\n") and message[:-1].isprintable()
    assert "é" in message


def test_a_full_stdout_is_an_error(kp):
    result = kp.execute("sh", "-c", '"$0" env >/dev/full', kp.executable, status=2)
    assert "No space left" in result.stderr


def test_the_tree_can_move_but_not_come_apart(kp):
    moved = kp.folder / "new place"
    for part in ("bin", "lib"):
        shutil.copytree(kp.prefix / part, moved / part)
    (kp.folder / "link").symlink_to(moved / "bin/kernpath")
    kp.execute("./link", "record", "--strict", kp.built("bin/opencl_launch"))
    shutil.rmtree(moved / "lib")
    assert "side by side" in kp.execute("./link", "record", "true", status=125).stderr
