import json

import pytest

from ambit_core._base.errors import ConfigError
from ambit_core.runtimes.editing.changesets import restored
from ambit_core.runtimes.editing.model import Edit, Patch
from ambit_core.runtimes.editing.patches import apply_edit, undo_edit, value_at
from tests.support import write

JSON, TOML, YAML = (Patch("config", each, ()) for each in ("JSON", "TOML", "YAML"))
ADD = Edit(("s", "n"), "set", {"c": "no"})
OFF = Edit(("s", "a", "enabled"), "set", False)
APPEND = Edit(("l",), "append", {"name": "n", "args": ("1",)})
DISCARD = Edit(("l",), "discard", "é")


@pytest.mark.parametrize(
    ("patch", "edit", "before", "after"),
    [
        (JSON, ADD, None, '{\n  "s": {\n    "n": {\n      "c": "no"\n    }\n  }\n}\n'),
        (JSON, ADD, "// a", '// a\n{\n  "s": {\n    "n": {\n      "c": "no"\n    }\n  }\n}'),
        (JSON, ADD, '{"s":null}', '{"s":{"n":{"c":"no"}}}'),
        (JSON, ADD, '{"s": 1, "s": {"a": 1}}', '{"s": 1, "s": {"a": 1, "n": {"c": "no"}}}'),
        (
            JSON,
            ADD,
            '{\r\n\t"s": { // a\r\n\t}\r\n}',
            '{\r\n\t"s": { // a\r\n\t\t"n": {\r\n\t\t\t"c": "no"\r\n\t\t}\r\n\t}\r\n}',
        ),
        (
            JSON,
            OFF,
            '{"s": {"a": {\n  "c": 1 // a\n}}}',
            '{"s": {"a": {\n  "c": 1, // a\n  "enabled": false\n}}}',
        ),
        (JSON, OFF, '{"s":{"a":{"enabled":null}}}', '{"s":{"a":{"enabled":false}}}'),
        (JSON, OFF, '{"s":{"a":{"enabled":false}}}', '{"s":{"a":{"enabled":false}}}'),
        (JSON, DISCARD, '{"l": ["é", "a",  "\\u00e9"]}', '{"l": ["a"]}'),
        (
            TOML,
            Edit(("s", "a.b"), "set", {"env": {"A": "1"}}),
            None,
            '[s."a.b"]\nenv = { A = "1" }\n',
        ),
        (TOML, ADD, "a = 1\r\n# b", 'a = 1\r\n# b\r\n\r\n[s.n]\r\nc = "no"'),
        (TOML, ADD, "s = {\n a = 1, # b\n}", 's = {\n a = 1, # b\n n = { c = "no" },\n}'),
        (TOML, OFF, '[s."a"]\n\n# b\n[b]\n', '[s."a"]\nenabled = false\n\n# b\n[b]\n'),
        (TOML, OFF, "[s]\na.c = 1\nb.c = 1\n", "[s]\na.c = 1\na.enabled = false\nb.c = 1\n"),
        (TOML, OFF, "[s]\na = {enabled = true}#b", "[s]\na = {enabled = false}#b"),
        (TOML, OFF, "[s.a]\nenabled=true#b", "[s.a]\nenabled=false#b"),
        (TOML, OFF, "[s.a.env]\n", "[s.a.env]\n\n[s.a]\nenabled = false\n"),
        (YAML, ADD, None, 's:\n  "n":\n    c: "no"\n'),
        (YAML, ADD, "---\n# a\n", '---\n# a\ns:\n  "n":\n    c: "no"\n'),
        (YAML, ADD, "s: {} # a\nb: 1", 's: # a\n  "n":\n    c: "no"\nb: 1'),
        (YAML, OFF, "s: {a: {enabled: TRUE}}", "s: {a: {enabled: false}}"),
        (YAML, OFF, "s:\n a:\n  enabled: # b\n", "s:\n a:\n  enabled: false # b\n"),
        (
            YAML,
            APPEND,
            "l:\n- a\n  # b\n# c\n",
            'l:\n- a\n  # b\n- name: "n"\n  args:\n    - "1"\n# c\n',
        ),
    ],
)
def test_an_edit_is_written_in_the_files_own_style(patch, edit, before, after):
    before = before and before.encode()
    changed, undo = apply_edit(before, patch, edit)
    assert changed.decode() == after
    assert undo_edit(changed, patch, undo) == before
    assert undo_edit(before, patch, undo) == before


@pytest.mark.parametrize(
    ("patch", "edit", "text", "reason"),
    [
        (JSON, ADD, b'{"s": secret', "not valid JSON"),
        (JSON, ADD, b'{"s": "secret\xff"}', "not UTF-8"),
        (JSON, ADD, b'{"s": ["secret"]}', "s is not a map"),
        (JSON, APPEND, b'{"l": "secret"}', "l is not a list"),
        (JSON, ADD, b'{"s":{ ,}}', "safely"),
        (JSON, DISCARD, None, "no such file"),
        (JSON, Edit(("l",), "discard", {}), b'{"l": [{/* secret */}]}', "safely"),
        (TOML, ADD, b"[s]\n'n' = {c = 'secret'}", "s.n already has a value"),
        (TOML, APPEND, b"[[l]]\nname = 'secret'", "safely"),
        (YAML, ADD, b"s: &shared\n  a: secret\nt: *shared\n", "safely"),
        (YAML, OFF, b"b: &b {enabled: true}\ns:\n  a:\n    <<: *b\n", "safely"),
    ],
)
def test_what_cannot_be_spliced_is_refused_without_quoting_it(patch, edit, text, reason):
    with pytest.raises(ConfigError, match=f"^config: .*{reason}") as caught:
        apply_edit(text, patch, edit)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("patch", "edit", "text", "ours", "theirs"),
    [
        (JSON, ADD, b"", b"no", b"yes"),
        (TOML, OFF, b"s.a.enabled = true", b"false", b"0"),
        (YAML, APPEND, b"", b"1", b"2"),
    ],
)
def test_a_value_changed_since_is_not_undone(patch, edit, text, ours, theirs):
    changed, undo = apply_edit(text, patch, edit)
    with pytest.raises(ConfigError, match="has been changed since"):
        undo_edit(changed.replace(ours, theirs), patch, undo)


@pytest.mark.parametrize(
    ("patch", "since", "left"),
    [
        (JSON, '{"s": {"a": 1, "n": {"c": "no"}, "b": 2}}', '{"s": {"a": 1, "b": 2}}'),
        (JSON, '{"s": {\n // a\n "n": {"c": "no"}\n}}', '{"s": {\n // a\n}}'),
        (TOML, "[s.a]\n\n[s.n]\nc = 'no'\n\n# b\n[s.b]\n", "[s.a]\n\n# b\n[s.b]\n"),
        (TOML, "s = { n.c = 'no', a = 1 }\n", "s = { a = 1 }\n"),
        (TOML, "a = 1\n[s]\n[s.'n']\nc = 'no'\n", "a = 1\n"),
        (YAML, "s:\n  a: 1\n  n: {c: 'no'}\n  # b\n  b: 2\n", "s:\n  a: 1\n  # b\n  b: 2\n"),
    ],
)
def test_a_file_that_we_made_keeps_what_others_added(patch, since, left):
    _, undo = apply_edit(None, patch, ADD)
    assert undo_edit(since.encode(), patch, undo).decode() == left


def test_a_missing_value_reads_as_none():
    assert value_at(b'{"s": {"a": 1}}', JSON, ("s", "a")) == 1
    assert value_at(b'{"s": {"a": 1}}', JSON, ("s", "a", "b")) is None
    assert value_at(None, YAML, ("s",)) is None


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_an_edit_keeps_the_encoding_and_its_mark(encoding, mark):
    before = f'{mark}{{"l": ["é", "a"]}}'.encode(encoding)

    after, undo = apply_edit(before, JSON, DISCARD)

    assert after == f'{mark}{{"l": ["a"]}}'.encode(encoding)
    assert undo_edit(after, JSON, undo) == before


def test_undo_records_as_the_first_release_stored_them_still_undo(tmp_path):
    toml = write(tmp_path / "a.toml", '[mcp_servers.a]\ncommand = "x"\nenabled = false\n')
    settings = write(tmp_path / "a.json", '{"mcp": {"excluded": ["b", "c"]}}')
    switch = Edit(("mcp_servers", "a", "enabled"), "set", False)
    discard = Edit(("mcp", "excluded"), "discard", "a")
    undos = [
        {"did": "insert", "depth": 2, "layout": {"header": "kept"}, "value": False},
        {"did": "discard", "pieces": [[4, ', "a"']], "value": "a"},
    ]
    for undo, edit in zip(undos, (switch, discard), strict=True):
        undo |= {"keys": list(edit.keys), "new_file": False}
    patches = [Patch(str(toml), "TOML", (switch,)), Patch(str(settings), "JSON", (discard,))]

    restored(patches, {"runtime": "codex", "edits": undos}).write()

    assert toml.read_text() == '[mcp_servers.a]\ncommand = "x"\n'
    assert settings.read_text() == '{"mcp": {"excluded": ["b", "a", "c"]}}'


@pytest.mark.parametrize(
    "edit",
    [
        Edit(("servers", "new"), "set", {"command": "x"}),
        Edit(("projects", "/p7", "off"), "append", "a"),
        Edit(("projects", "/new", "off"), "append", "a"),
        Edit(("projects", "/p7"), "remove"),
        Edit(("projects", "/p7"), "rename", "/moved"),
    ],
)
def test_a_large_file_is_edited_exactly_as_a_small_one_is(edit):
    def file(filler):
        projects = {f"/p{n}": {"history": [filler]} for n in range(10)}
        return json.dumps(
            {"servers": {}, "tips": filler, "projects": projects}, indent="\t"
        ).encode()

    patch, filler = Patch("config", "JSON", ()), 'a "quote" // }' * 1000
    changed, undo = apply_edit(file(filler), patch, edit)

    small, _ = apply_edit(file("FILLER"), patch, edit)
    assert changed == small.replace(b'"FILLER"', json.dumps(filler).encode())
    assert undo_edit(changed, patch, undo) == file(filler)
    assert undo_edit(changed.replace(b"/p1", b"/q1"), patch, undo) == file(filler).replace(
        b"/p1", b"/q1"
    )


def test_an_edit_that_changes_nothing_keeps_no_value_in_its_undo():
    data = b'{"token": "hunter2"}'
    changed, undo = apply_edit(data, JSON, Edit(("token",), "overwrite", "hunter2"))
    assert changed == undo_edit(changed, JSON, undo) == data
    assert "hunter2" not in json.dumps(undo)
