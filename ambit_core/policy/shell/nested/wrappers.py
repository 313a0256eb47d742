"""Follow the programs that start other commands, such as `sudo`, `ssh` and `find -exec`.

Each wrapper returns what the started command prints. It returns None if this use of the program
starts nothing, and the walker then reads it as an ordinary program.
"""

from __future__ import annotations

from ambit_core.policy.calls import Effect
from ambit_core.policy.shell import flow
from ambit_core.policy.shell.files import access
from ambit_core.policy.shell.nested.launchers import LAUNCHERS, split_launch
from ambit_core.policy.shell.nested.scripts import (
    follow_interpreter,
    follow_shell,
    follow_source,
    run_stream,
    run_words,
)
from ambit_core.policy.shell.parser import is_assignment
from ambit_core.policy.shell.programs.tables import SHELLS, VALUED
from ambit_core.policy.shell.state import SOMEWHERE, ProgramArguments
from ambit_core.policy.shell.words import (
    TERMINAL,
    UNKNOWN,
    Stream,
    Word,
    is_known,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from ambit_core.policy.shell.nested.launchers import Form
    from ambit_core.policy.shell.state import Invocation, Shell
    from ambit_core.policy.shell.walker import ScriptWalker

    Words = Sequence[Word]
    Wrapper = Callable[[ScriptWalker, Invocation], Stream | None]

_PARALLEL = "-j --jobs -P -n -N -L -I --halt --timeout --delay --joblog --results -a --colsep"
_CONCURRENTLY = "-n --names -c --prefix-colors -p --prefix -s --success -m --max-processes --hide"
_HYPERFINE = "-w --warmup -r --runs -m -M -n -S --shell --export-json --export-markdown"


def _run_or_read_input(walker: ScriptWalker, words: Words, stdin: Stream, shell: Shell) -> Stream:
    """Walk the command that a shell is given or, if it is given none, its standard input."""
    return run_words(walker, words, stdin, shell) if words else run_stream(walker, stdin, shell)


def _launcher(walker: ScriptWalker, run: Invocation) -> Stream | None:
    """Follow a program that `LAUNCHERS` lists."""
    if (launch := split_launch(run.program, run.words)) is None:
        return None
    form, arguments, command = launch
    traits, stdin = form.traits.split(), run.stdin
    if arguments.only_asks():
        return UNKNOWN
    if "root" in traits:
        walker.add([Effect("privilege.escalate")])
    if arguments.has(form.idle) or (command and command[0] in form.idle.split()):
        return None
    shell = run.shell if "here" in traits else _launched_shell(run, form, arguments)
    if script := arguments.values(form.script):
        return run_words(walker, [*script, *command], stdin, shell)
    command = _without_assignments(command, shell)
    if len(command) == 1 and "line" in traits:
        return run_words(walker, command, stdin, shell)
    if command:
        return walker.walk_program(command, stdin, shell)
    if "root" in traits and arguments.has("-s -i --shell --login"):
        run_stream(walker, stdin, shell)
    return None


def _launched_shell(run: Invocation, form: Form, arguments: ProgramArguments) -> Shell:
    """Return the folder, variables and machine with which a launcher starts its command."""
    traits, program = form.traits.split(), run.program
    remote = "remote" in traits
    terminal = "terminal" in traits or (remote and arguments.has("-t --tty"))
    shell = run.shell.child(remote=remote, terminal=terminal)
    variables = shell.variables
    for folder in arguments.values(form.folder):
        shell.enter(folder)
    # Where files disagree, the first one that sets a variable wins, and the line beats them all.
    paths: list[str] = [*arguments.values(form.env_file)]
    if not paths and "dotenv" in traits:
        paths = [".env"]
    for path in reversed(paths):
        variables.load(shell.text_of(path) or "", overrides=False)
    variables.is_complete &= not paths and "loads" not in traits
    if program == "env":
        for name in arguments.values("-u --unset"):
            variables.put(name, ())
    elif program == "aws-vault" and len(arguments.operands) > 1:
        variables.put("AWS_PROFILE", arguments.operands[1:2], export=True)
    elif remote:
        for assignment in filter(is_assignment, arguments.values("-e --env")):
            variables.assign(assignment, export=True)
    return shell


def _without_assignments(words: Words, shell: Shell) -> Words:
    for index, word in enumerate(words):
        if is_assignment(word):
            shell.variables.assign(word, export=True)
        elif word not in ("-", "--"):
            return words[index:]
    return []


def _xargs(walker: ScriptWalker, run: Invocation) -> Stream | None:
    arguments = ProgramArguments(run.words, VALUED["xargs"], 1)
    if arguments.only_asks() or not arguments.operands:
        return Stream(files=run.stdin.files) if run.stdin.files else None
    marks = arguments.values("-I -J --replace")
    if not marks and arguments.has("-i --replace"):
        marks = [Word("{}")]
    given = _items(run.stdin, by_line=bool(marks) or arguments.has("-0 -d"))
    is_one_each = marks or "1" in arguments.values("-n -L --max-args")
    for items in [[item] for item in given] if is_one_each else [given]:
        command = arguments.operands
        command = _substituted(command, marks[0], items) if marks else command + items
        walker.walk_program(command, TERMINAL, run.shell.child())
    return UNKNOWN


def _items(stdin: Stream, *, by_line: bool) -> list[Word]:
    """Return the arguments that a program such as `xargs` takes from its input."""
    if stdin.paths:
        return [path if isinstance(path, Word) else Word(path) for path in stdin.paths]
    items = stdin.text.splitlines() if by_line else stdin.text.split()
    is_listed = stdin.exact and is_known(stdin.text) and 0 < len(items) <= flow.MAX_ROUNDS
    return list(map(Word, items)) if is_listed else [Word(SOMEWHERE)]


def _substituted(words: Words, mark: str, values: Words) -> list[Word]:
    """Return the words with `mark` replaced by `values`, as `xargs -I` and `find -exec` do."""
    inside = values[0] if len(values) == 1 and "*" not in values[0] else SOMEWHERE
    if inside == SOMEWHERE and len(values) == 1:
        inside = access.somewhere_among(values[0])
    filled: list[Word] = []
    for word in words:
        if word == mark:
            filled += values
        else:
            filled.append(Word(word.replace(mark, inside)) if mark and mark in word else word)
    return filled


def _parallel(walker: ScriptWalker, run: Invocation) -> Stream | None:
    """Follow GNU parallel, which runs a shell line for each item after `:::` or on its input."""
    words = [*run.words, Word(":::")]
    end = next(at for at, word in enumerate(words) if word.startswith(":::"))
    arguments = ProgramArguments(words[:end], _PARALLEL, 1)
    if arguments.only_asks():
        return None
    line, mark = " ".join(arguments.operands), "".join(arguments.values("-I")) or "{}"
    is_listed = words[end] == ":::" and 0 < len(words) - end - 2 <= flow.MAX_ROUNDS
    for item in words[end + 1 : -1] if is_listed else _items(run.stdin, by_line=True):
        text = line.replace(mark, item) if mark in line else f"{line} {item}"
        if line or item != SOMEWHERE:
            walker.walk_text(text, TERMINAL, run.shell.child())
    return UNKNOWN


def _each_line(walker: ScriptWalker, run: Invocation) -> Stream | None:
    """Follow a program whose every operand is a shell line."""
    is_benchmark = run.program == "hyperfine"
    arguments = ProgramArguments(run.words, _HYPERFINE if is_benchmark else _CONCURRENTLY)
    if arguments.only_asks():
        return None
    for line in arguments.operands:
        manager, _, task = line.partition(":")
        text = f"{manager} run {task}" if manager in ("npm", "pnpm", "yarn", "bun") else line
        text = f"run-p {task.replace('*', '**')}" if text != line and "*" in task else text
        walker.walk_text(text if is_known(line) or " " in line else "", TERMINAL, run.shell.child())
    return UNKNOWN


def _tmux(walker: ScriptWalker, run: Invocation) -> Stream | None:
    """Follow the command that tmux starts, or the line that it types into a shell and enters."""
    arguments = ProgramArguments(run.words, "-L -S -f -s -t -n -c -x -y -e -F", 2)
    verb, *words = arguments.operands or [Word("")]
    shell = run.shell.child(terminal=True)
    if verb in ("send-keys", "send") and words[-1:] in (["Enter"], ["C-m"]):
        # The keys may go to any program, so text that is no shell line passes.
        line = "".join(" " if word == "Space" else word for word in words[:-1] if word != "C-c")
        walker.walk_file(line, TERMINAL, shell)
    elif words and verb.startswith(("new", "split", "respawn")):
        for folder in arguments.values("-c"):
            shell.enter(folder)
        if len(words) > 1:
            walker.walk_program(words, TERMINAL, shell)
        else:
            walker.walk_file(words[0], TERMINAL, shell)
    return None


def _find(walker: ScriptWalker, run: Invocation) -> Stream | None:
    from ambit_core.policy.shell.files.listings import commands_of

    for command, matches in commands_of(run):
        walker.walk_program(_substituted(command, "{}", matches), TERMINAL, run.shell.child())
    return None


def _php(walker: ScriptWalker, run: Invocation) -> Stream | None:
    """Follow PHP into the command line of Laravel or Symfony."""
    command = ProgramArguments(run.words, "-c -d -r", 1).operands
    if command and command[0].rpartition("/")[2] in ("artisan", "console"):
        return walker.walk_program(command, run.stdin, run.shell)
    return None


def _bun(walker: ScriptWalker, run: Invocation) -> Stream | None:
    is_code = run.words and run.words[0] in ("-e", "--eval", "-p", "--print")
    return follow_interpreter(walker, run) if is_code else _launcher(walker, run)


def _fish(walker: ScriptWalker, run: Invocation) -> None:
    """Read a line for fish as far as it is bash too, which a plain command is."""
    for line in ProgramArguments(run.words, "-c --command", 1).values("-c --command"):
        walker.walk_file(line, run.stdin, run.shell.child())


def _eval(walker: ScriptWalker, run: Invocation) -> Stream:
    words = run.words[1:] if run.words and run.words[0] == "--" else run.words
    if run.program == "trap":
        return run_words(walker, words[:1], run.stdin, run.shell.child())
    return run_words(walker, words, run.stdin, run.shell)


def _watch(walker: ScriptWalker, run: Invocation) -> Stream:
    command = ProgramArguments(run.words, "-n --interval", 1).operands
    return run_words(walker, command, run.stdin, run.shell.child())


def _su(walker: ScriptWalker, run: Invocation) -> Stream | None:
    arguments = ProgramArguments(run.words, "-c --command -s --shell -g -G")
    if arguments.only_asks():
        return None
    walker.add([Effect("privilege.escalate")])
    shell = run.shell.child()
    if "-" in arguments.operands or arguments.has("-l --login"):
        shell.enter(SOMEWHERE)
    return _run_or_read_input(walker, arguments.values("-c --command"), run.stdin, shell)


def _ssh(walker: ScriptWalker, run: Invocation) -> Stream | None:
    from ambit_core.policy.shell.programs.network import address_target

    arguments = ProgramArguments(run.words, VALUED["ssh"], 2)
    if arguments.only_asks() or arguments.has("-G -V -Q") or not arguments.operands:
        return None
    host, *command = arguments.operands
    walker.add([Effect("remote.exec", address_target(host))])
    shell = run.shell.child(remote=True, terminal=arguments.has("-t"))
    return _run_or_read_input(walker, command, run.stdin, shell)


def _kubectl(walker: ScriptWalker, run: Invocation) -> Stream | None:
    arguments = run.arguments
    if arguments.operands[:1] != ["exec"] or arguments.only_asks():
        return None
    walker.add([Effect("remote.exec")])
    command = arguments.after_dashes or arguments.operands[2:]
    return walker.walk_program(command, run.stdin, run.shell.child(remote=True))


def _script(walker: ScriptWalker, run: Invocation) -> Stream | None:
    """Follow `script`, which takes its command after `-c` on Linux, and after a file on BSD."""
    arguments = ProgramArguments(run.words, "-c --command -E -I -O -B -T", 2)
    shell = run.shell.child(terminal=True)
    if script := arguments.values("-c --command"):
        return run_words(walker, script, run.stdin, shell)
    if command := arguments.operands[1:]:
        return walker.walk_program(command, run.stdin, shell)
    return run_stream(walker, run.stdin, shell)


def _expect(walker: ScriptWalker, run: Invocation) -> Stream | None:
    for line in "\n".join([*run.words, run.stdin.text]).replace(";", "\n").splitlines():
        if command := line.partition("spawn ")[2]:
            shell = run.shell.child(terminal=True)
            walker.walk_text(command.removeprefix("-noecho "), TERMINAL, shell)
    return None


def _git(walker: ScriptWalker, run: Invocation) -> Stream | None:
    if "foreach" in run.words:
        operands = ProgramArguments(run.words, VALUED["git"], 3).operands
        if operands[:2] == ["submodule", "foreach"]:
            shell = run.shell.child()
            shell.enter(SOMEWHERE)
            return run_words(walker, operands[2:], run.stdin, shell)
    verb, *words = run.arguments.operands or [Word("")]
    if verb == "rebase":
        for line in ProgramArguments(words, "-x --exec --onto").values("-x --exec"):
            run_words(walker, [line], TERMINAL, run.shell.child())
    elif verb == "bisect" and words[:1] == ["run"]:
        walker.walk_program(words[1:], TERMINAL, run.shell.child())
    return None


def _ambit(walker: ScriptWalker, run: Invocation) -> Stream | None:
    """Follow `ambit gate proxy` into the command that it starts."""
    if "proxy" not in run.words:
        return None
    from ambit_core.policy.proxy_command import read_options

    options = read_options(run.words[run.words.index(Word("proxy")) + 1 :])
    if "gate" not in run.words or not options:
        return None
    return walker.walk_program(run.words[-len(options[2]) :], run.stdin, run.shell.child())


def _windows(walker: ScriptWalker, run: Invocation) -> Stream | None:
    from ambit_core.policy.shell.windows.programs import follow

    return follow(walker, run)


WRAPPERS: dict[str, Wrapper] = {
    **dict.fromkeys(("powershell", "pwsh", "cmd", "wsl", "runas", "gsudo"), _windows),
    **dict.fromkeys(("robocopy", "xcopy", "findstr"), _windows),
    **dict.fromkeys(LAUNCHERS, _launcher),
    **dict.fromkeys(SHELLS, follow_shell),
    **dict.fromkeys(("source", "."), follow_source),
    **dict.fromkeys(("python", "node", "tsx", "ts-node", "ruby", "perl"), follow_interpreter),
    **dict.fromkeys(("eval", "trap"), _eval),
    **dict.fromkeys(("concurrently", "conc", "hyperfine"), _each_line),
    "ambit": _ambit,
    "bun": _bun,
    "expect": _expect,
    **dict.fromkeys(("find", "fd", "fdfind"), _find),
    "fish": _fish,
    "git": _git,
    "kubectl": _kubectl,
    "php": _php,
    "parallel": _parallel,
    "script": _script,
    "ssh": _ssh,
    "su": _su,
    "tmux": _tmux,
    "watch": _watch,
    "xargs": _xargs,
}
