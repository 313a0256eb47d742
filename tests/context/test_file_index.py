from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from ambit_core.context import file_index
from ambit_core.context.file_index import FileIndex
from ambit_core.context.globs import matches_with_dots

NAMES = "a", "b", "ab", "aa", ".a", "a.b", "(a)", "[a]", "{a,b}"
FILES = ["/".join(each) for depth in (1, 2) for each in product(NAMES, repeat=depth)]
FILES += ["a/b/a", "a/a/ab", "b/(a)/a.b"]
PIECES = r"a b a b / / * ** ? . ./ {a,b} {a/b,*} (a) (a|b) [a] [^a] \(a\) \ ! + @ | { } ( ) [ ]"


@given(st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=6).map("".join))
def test_the_index_finds_what_trying_every_file_finds(pattern):
    expected = [file for file in FILES if matches_with_dots(pattern, file)]
    assert sorted(FileIndex(FILES).matching(pattern, dots=True)) == sorted(expected)


def test_a_pattern_is_not_tried_on_other_packages(monkeypatch):
    index = FileIndex(f"apps/p{n:02}/src/f{f}.ts" for n in range(50) for f in range(10))
    tried = []
    monkeypatch.setattr(file_index, "matches", lambda _, file: tried.append(file))
    for pattern in "apps/p07/**", "**/p07/*/*.ts", "apps/*07/**", "{apps,libs}/p07/**", "*.{c,h}":
        list(index.matching(pattern))
    assert len(tried) == 40
