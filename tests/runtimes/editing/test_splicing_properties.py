"""Apply then undo restores every byte, over files written by generators that share no code."""

import json
from io import StringIO

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from ambit_core.runtimes.editing.model import Edit, Patch
from ambit_core.runtimes.editing.patches import apply_edit, may_hold_secret, undo_edit, value_at

pytestmark = pytest.mark.slow

pick = st.sampled_from
AWKWARD = ["no", "1.0", "a: b", "# c", "// d", "'\"", "é😀", "", "a\nb", "${X}", "\x7f\u2028", "]}"]
strings = pick(AWKWARD) | st.text(max_size=4)
servers = st.fixed_dictionaries(
    {"command": strings},
    optional={"args": st.lists(strings, max_size=2), "env": st.dictionaries(strings, strings)},
)
names = pick(["ours", "a.b", "on", "é x", "12"])


def json_file(draw):
    step, inline = draw(pick(["  ", "    ", "\t"])), draw(st.booleans())
    remark = draw(pick(["", " /* }, */"] if inline else ["", " // secret, }", " /* a\n b */"]))
    trailing = draw(pick(["", ","]))

    def container(brackets, members, depth):
        if not members:
            return draw(pick([brackets, " ".join(brackets), "\n".join(brackets), "null"]))
        commas = [","] * (len(members) - 1) + [trailing]
        margin = " " if inline else "\n" + step * depth
        body = "".join(
            f"{margin}{'' if inline else step}{member}{comma}{remark}"
            for member, comma in zip(members, commas, strict=True)
        )
        return brackets[0] + body + margin + brackets[1]

    def write(present):
        entries = [f'"{name}": {{"command": "secret", "enabled": true}}' for name in present]
        members = ['"model": "OLD"', f'"servers": {container("{}", entries, 1)}']
        members.append(f'"list": {container("[]", [json.dumps(name) for name in present], 1)}')
        return container("{}", members, 0)

    return write


def toml_file(draw):
    style, remark = (
        draw(pick(["table", "dotted", "inline", "nested"])),
        draw(pick(["", " # ]secret"])),
    )
    quote, indent = draw(pick(["", '"', "'"])), draw(pick(["", "  "]))
    tail = draw(pick([[], ["", "# About it", "[other]", "at = 1979-05-27 07:32:00"], ["[[x]]"]]))

    def write(present):
        keys = [quote + name + quote for name in present]
        inline = [f'{key} = {{ command = "secret" }}' for key in keys]
        lines = [f'model = "OLD"{remark}', 'text = """\n[servers.ours]\n# """"']
        lines.append(f"list = [{''.join(f'{chr(10)}  {name!r},{remark}' for name in present)}\n]")
        if style == "nested":
            lines.append(f"servers = {{{', '.join(inline)}}}{remark}")
        elif style == "inline":
            lines += ["[servers]", *(indent + each + remark for each in inline)]
        elif style == "dotted":
            lines += [f'servers.{key}.command = "secret"{remark}' for key in keys]
        else:
            for key in keys:
                lines += ["", f"[servers.{key}]", f'{indent}command = "secret"{remark}']
                lines += [f"{indent}enabled = true", f"[servers.{key}.env]", "A = '#'"]
        return "\n".join(lines + tail)

    return write


def yaml_file(draw):
    step, remark = draw(pick(["  ", "    "])), draw(pick(["", " # secret: }"]))
    dash, style = draw(pick(["", step])), draw(pick(["block", "flow entry", "flow"]))
    head = draw(pick([[], ["---"], ["# é😀", ""]]))
    tail = draw(pick([[], ["", "# End"], ["text: |", "  a", "", "last:"]]))
    no_map, no_list = draw(pick(["", " {}", " null", " ~"])), draw(pick(["", " []", "  [ ]"]))

    def write(present):
        flows = [f"{name}: {{command: secret, enabled: True}}" for name in present]
        lines = [*head, "model: OLD", "nested:", f"{step}a: 1"]
        if style == "flow":
            lines.append(f"servers: {{{', '.join(flows)}}}{remark}")
        else:
            lines.append(f"servers:{'' if present else no_map}{remark}")
            for name, flow in zip(present, flows, strict=True):
                block = [f"{name}:", f"{step}command: >-", f"{step * 2}secret", f"{step}envs:"]
                lines += [step + line for line in (block if style == "block" else [flow + remark])]
        lines.append(f"list:{'' if present else no_list}{remark}")
        for name in present:
            lines += [f"{dash}- name: {name}{remark}", f"{dash}  args: [a]"]
        return "\n".join(lines + tail)

    return write


WRITERS = {"JSON": json_file, "TOML": toml_file, "YAML": yaml_file}
every_format = pytest.mark.parametrize("file_format", WRITERS)


@st.composite
def cases(draw, file_format):
    """A file, an edit to it, and a function that respells text as that file would."""
    present = draw(pick([[], ["one"], ["one", "two"], ["zero", "one", "two"]]))
    text = WRITERS[file_format](draw)(present) + draw(pick(["", "\n", "\n\n"]))
    newline = draw(pick(["\n", "\r\n"]))
    mark, codec = draw(pick([("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-be")]))

    def respell(words):
        return words.replace("\n", newline).encode(codec)

    name, server = draw(names), draw(servers)
    edits = [
        Edit(("servers", name), "set", server),
        Edit(("new", "deep", name), "set", server),
        Edit(("list",), "append", {"name": name, **server}),
        Edit(("new", "list"), "append", name),
    ]
    if present:
        edits.append(Edit(("servers", "one", "enabled"), "set", False))
    if present and file_format != "YAML":
        edits.append(Edit(("list",), "discard", "one"))
    return respell(mark + text), Patch("config", file_format, ()), draw(pick(edits)), respell


def applied(data, patch, edit):
    changed, undo = apply_edit(data, patch, edit)
    return changed, json.loads(json.dumps(undo))


@every_format
@settings(max_examples=60)
@given(st.data())
def test_undo_restores_every_byte_and_stores_no_text(file_format, data):
    original, patch, edit, respell = data.draw(cases(file_format))
    changed, undo = applied(original, patch, edit)

    found = value_at(changed, patch, edit.keys)
    if edit.operation == "set":
        assert found == edit.value
    else:
        assert (edit.value in found) == (edit.operation == "append")
    assert "secret" not in json.dumps(undo)
    assert undo_edit(changed, patch, undo) == original
    assert undo_edit(original, patch, undo) == original

    def by_hand(file):
        return file.replace(respell("OLD"), respell("NEWER")).replace(
            respell('"secret'), respell('"another')
        ) + respell("\n// Mine" if file_format == "JSON" else "\n# Mine")

    assert undo_edit(by_hand(changed), patch, undo) == by_hand(original)


@every_format
@settings(max_examples=40)
@given(st.data())
def test_undo_leaves_exactly_a_later_edit(file_format, data):
    original, patch, edit, _ = data.draw(cases(file_format))
    later = data.draw(
        pick(
            [
                Edit(("servers", "theirs"), "set", {"command": "x"}),
                Edit(("new", "deep", "theirs"), "set", {"command": "x"}),
                Edit(("list",), "append", "theirs"),
            ]
        )
    )
    changed, undo = applied(original, patch, edit)
    both, _ = applied(changed, patch, later)
    undone, expected = undo_edit(both, patch, undo), applied(original, patch, later)[0]
    if edit.operation == "discard" and len(value_at(changed, patch, ("list",))) < 2:
        # The later edit may have been laid out for a list that had lost its shape.
        assert sorted(value_at(undone, patch, ("list",))) == sorted(
            value_at(expected, patch, ("list",))
        )
    else:
        assert undone == expected


@pytest.mark.parametrize("file_format", ["JSON", "YAML"])
@settings(max_examples=25)
@given(st.data())
def test_undo_survives_a_runtime_reformatting_the_file(file_format, data):
    original, patch, edit, _ = data.draw(cases(file_format))
    changed, undo = applied(original, patch, edit)
    document = value_at(changed, patch, ())
    if file_format == "JSON":
        rewritten = json.dumps(document, sort_keys=True, indent=data.draw(pick([None, 3])))
    else:
        dumper = YAML(typ="safe", pure=True)
        dumper.default_flow_style = data.draw(pick([False, None]))
        dumper.width = 1000
        dumper.dump(document, stream := StringIO())
        rewritten = stream.getvalue()
        assume("\x85" not in rewritten)  # This dumper writes it so that it reads back as a space.

    def content(file):
        return {key: value or None for key, value in value_at(file, patch, ()).items()}

    after, before = content(undo_edit(rewritten.encode(), patch, undo)), content(original)
    if edit.operation == "discard":
        after["list"], before["list"] = sorted(after["list"]), sorted(before["list"])
    assert after == before


@st.composite
def rewrites(draw, file_format):
    """A file, an edit that replaces what a person wrote, and the servers and list that result."""
    present = draw(pick([["one"], ["one", "two"], ["zero", "one"], ["zero", "one", "two"]]))
    text = WRITERS[file_format](draw)(present) + draw(pick(["", "\n"]))
    data = (draw(pick(["", "\ufeff"])) + text).replace("\n", draw(pick(["\n", "\r\n"]))).encode()
    patch = Patch("config", file_format, ())
    old, items = value_at(data, patch, ("servers",)), value_at(data, patch, ("list",))
    one, others = old["one"], {key: each for key, each in old.items() if key != "one"}
    name, server, index = draw(names), draw(servers), present.index("one")
    entry, item = ("servers", "one"), ("list", "one" if file_format == "YAML" else str(index))
    before, after = items[:index], items[index + 1 :]
    bare = {key: each for key, each in one.items() if key != "command"}
    outcomes = [
        (Edit(entry, "remove"), others, items),
        (Edit(entry, "rename", name), others | {name: one}, items),
        (Edit(entry, "rename", ["servers", name, "x"]), others | {name: {"x": one}}, items),
        (Edit(entry, "overwrite", server), others | {"one": server}, items),
        (Edit(entry, "overwrite", name), others | {"one": name}, items),
        (Edit((*entry, "command"), "rename", name), old | {"one": bare | {name: "secret"}}, items),
        (Edit(item, "remove"), old, before + after),
        (Edit(item, "overwrite", server), old, [*before, server, *after]),
        (Edit(("list",), "overwrite", [name] * 4), old, [name] * 4),
    ]
    return data, patch, *draw(pick(outcomes))


@every_format
@settings(max_examples=30)
@given(st.data())
def test_a_rewrite_is_undone_to_the_byte_though_the_file_changes_around_it(file_format, data):
    original, patch, edit, new_servers, new_list = data.draw(rewrites(file_format))
    changed, undo = applied(original, patch, edit)

    assert (value_at(changed, patch, ("servers",)) or {}) == new_servers
    assert value_at(changed, patch, ("list",)) == new_list
    assert may_hold_secret(undo)
    assert undo_edit(changed, patch, undo) == original
    assert undo_edit(original, patch, undo) == original

    def by_hand(file):
        return file.replace(b"OLD", b"NEWER") + (
            b"\n// Mine" if file_format == "JSON" else b"\n# Mine"
        )

    assert undo_edit(by_hand(changed), patch, undo) == by_hand(original)
