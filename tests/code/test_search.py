import os
import shutil
import sys
from unittest import mock

import pytest

from kithnet.code.grep import Grep, Query
from kithnet.errors import KithnetError
from kithnet.loop import run
from kithnet.paths import Home
from kithnet.processes.children import Children
from tests.support.repos import git, repository, write
from tests.visible.trees import settle, tree_at

SOURCE = "import queue\n\ndef put(a):\n    return a.b[0]  # Café\n"
ODD = ["--version", "-e", "-O touch ran", ":(glob)**", ":!src", "--", "$(id)", "\\E.\\Q", "(*", "a b\tc", "limit("]
if sys.platform == "win32":  # Each is also a file's name.
    ODD = [text for text in ODD if not set(text) & set(":*\\\t")]


@pytest.fixture(scope="module")
def api(added, tmp_path_factory):
    files = {
        "src/Queue.py": SOURCE,
        "src/queues/base.py": "",
        "web/[id].tsx": "axb\n",
        "web/deep/app.ts": "put\n",
        "odd/lines": "".join(f"{line}\n" for line in ODD),
        ".gitattributes": "*.ts -diff\n",
        **{f"odd/{name}": "" for name in ODD},
    }
    return added(repository(tmp_path_factory.mktemp("api"), files))


def test_a_pattern_is_literal_and_in_any_case_unless_asked(api):
    assert api.search("A.B[0]") == api.search("CAFÉ") == ["src/Queue.py:4:     return a.b[0]  # Café"]
    assert api.search("A.B", case_sensitive=True) == []
    assert api.search(r"^a.b$", regex=True) == ["web/[id].tsx:1: axb"]
    assert api.search(r"DEF \w+\(|caf.$", regex=True) == ["src/Queue.py:3: def put(a):", *api.search("café")]


def test_word_characters_take_in_accented_letters(api):
    assert api.search(r"\bca\w\w\b", regex=True) == api.search("café")


def test_a_line_that_is_not_utf8_is_found_by_its_valid_parts(project):
    old = project({"latin.txt": b"caf\xe9 needle\n"})
    assert old.search("needle") == old.search("ne+dle$", regex=True) == ["latin.txt:1: caf\ufffd needle"]


def test_a_regex_given_as_plain_text_gets_a_hint(api):
    assert "set regex" in api.call("search_code", pattern="put|get")


def test_context_lines_are_marked(api):
    assert api.search("import", context=2) == [
        "src/Queue.py:1: import queue",
        "src/Queue.py-2- ",
        "src/Queue.py-3- def put(a):",
    ]


@pytest.mark.parametrize(
    "glob", ["*.ts", "*.{ts,tsx}", "web", "web/", "./web/**/*.TS", "deep/", "!*.py", "!src/", "{web,x}/**"]
)
def test_a_glob_narrows_a_search(api, glob):
    assert api.search("put", glob=glob) == ["web/deep/app.ts:1: put"]


def test_a_glob_that_matches_no_file_is_pointed_out(api):
    assert "No file matches the glob" in api.call("search_code", pattern="put", glob=".py")
    assert api.call("search_code", pattern="absent", glob="*.py") == f"No matches in {api.name}."


def test_a_bare_word_finds_files_by_part_of_their_path_and_names_come_first(api):
    assert api.find("queue") == ["src/Queue.py", "src/queues/base.py"]
    assert api.find("[id].tsx") == api.find("*.tsx") == ["web/[id].tsx"]
    assert api.find("src/*.py") == ["src/Queue.py"]
    assert api.find("**/*.{ts,tsx}") == ["web/[id].tsx", "web/deep/app.ts"]


@pytest.mark.parametrize("text", ODD)
def test_what_looks_like_an_option_or_a_pathspec_stays_text(api, text):
    assert f"odd/lines:{ODD.index(text) + 1}: {text}" in api.search(text)
    assert api.search("put", glob=text) == []
    assert "is empty" in api.call("read_file", path=f"odd/{text}")
    assert "no visible file" in api.refusal("get_changes", path=text)
    assert not (api.root / "ran").exists()


def test_a_bad_pattern_is_explained(api):
    for pattern in ("limit(", "pcre2_match failed': ["):
        assert api.refusal("search_code", pattern=pattern, regex=True).startswith("The regex is not valid: missing")
    assert "not valid" in api.refusal("search_code", pattern="(", regex=True, glob="nothing")
    assert "one line" in api.refusal("search_code", pattern="a\nb")
    assert "alternatives" in api.refusal("find_files", pattern="{a,b}" * 30)


def test_pathological_patterns_are_stopped(project):
    api = project({"a" * 250: "a" * 60 + "!b\n"})
    assert "too much backtracking" in api.refusal("search_code", pattern=r"(a|aa)+(a+)+b", regex=True)
    assert api.find("*a" * 100 + "*b") == []


def test_a_bom_crlf_and_the_form_of_accents_make_no_difference(project):
    text = "caf\u00e9 one\n\ntwo\n"
    saved = {"a": text, "b": "\ufeff" + text.replace("\n", "\r\n"), "c": text.replace("\u00e9", "e\u0301")}
    api = project(saved)
    for pattern, regex, line in [("CAF\u00c9 o", False, 1), ("cafe\u0301", False, 1), ("^caf.+one$", True, 1)]:
        assert api.search(pattern, regex=regex) == [
            f"{name}:{line}: {saved[name].strip(chr(0xFEFF)).splitlines()[0]}" for name in saved
        ]
    assert api.search("^two$", regex=True) == [f"{name}:3: two" for name in saved]


def test_text_that_is_not_utf8_is_still_searched(project):
    api = project({"a": b"caf\xe9 needle\n"})
    assert api.search("needle") == api.search(r"ne+dle\b", regex=True) == ["a:1: caf\ufffd needle"]


def test_edits_and_rules_count_in_the_very_next_search(project, hub):
    api = project({"a": "old\n"})
    settle()
    assert api.search("new") == api.search("new", glob="*") == []
    write(api.root, {"a": "new\n", "b": "new\n"})
    assert api.search("new") == api.search("new", glob="*") == ["a:1: new", "b:1: new"]
    write(api.root, {".git/info/exclude": "b\n"})
    shutil.rmtree(hub.home.scratch)
    assert api.search("new") == ["a:1: new"]


def test_hits_stay_in_order_across_shards_and_a_cut_result_is_the_start(added, tmp_path):
    names = [f"{folder}{number:04}" for folder in ("a-", "a/", "é") for number in range(1000)]
    api = added(write(tmp_path, {name: f"every\n{'rare' * name.endswith('00')}\n" for name in names}))
    assert api.search("rare") == [f"{name}:2: rare" for name in names if name.endswith("00")]
    hits = api.search("every")
    assert hits == [f"{name}:1: every" for name in names][: len(hits)]
    assert f"Cut to fit: {api.name}." in api.call("search_code", pattern="every")


def test_large_files_are_searched_unless_binary_or_past_the_limit(added, tmp_path):
    api = added(write(tmp_path, {"film": b"\0needle\n", "dump": "needle\n" * 2000, "log": "x\n" * 10**6 + "needle\n"}))
    os.truncate(tmp_path / "film", 100 << 30)
    os.truncate(tmp_path / "dump", 100 << 30)
    assert api.search("needle") == ["log:1000001: needle"]
    assert f"Too large to search (over 256 MB): 1 file in {api.name}." in api.call("search_code", pattern="needle")
    write(tmp_path, {"film": "needle\n"})
    assert "film:1: needle" in api.search("needle")


def stamp(project):
    settle()
    stamps = {
        project.call(tool, pattern="keep").split("(")[1].split(")")[0] for tool in ("search_code", "find_files") * 2
    }
    (only,) = stamps
    return only


def test_the_stamp_follows_every_change_of_state(project):
    api = project({"keep": "keep\n", "a": "1\n", "b": "", ".env": "1"})

    def expect(branch, state):
        assert stamp(api) == f"{branch} {git(api.root, 'rev-parse', 'HEAD')[:7]}, {state}"

    steps = [
        (lambda: write(api.root, {".env": "2"}), "main", "clean"),
        (lambda: write(api.root, {"a": "2\n"}), "main", "dirty"),
        (lambda: git(api.root, "commit", "-qm", "Nothing", "--allow-empty"), "main", "dirty"),
        (lambda: git(api.root, "update-ref", "HEAD", "HEAD~"), "main", "dirty"),
        (lambda: git(api.root, "switch", "-qc", "topic/x"), "topic/x", "dirty"),
        (lambda: write(api.root, {"a": "1\n"}), "topic/x", "clean"),
        (lambda: write(api.root, {"new": ""}), "topic/x", "dirty"),
        (lambda: write(api.root, {".git/info/exclude": "new"}), "topic/x", "clean"),
        (lambda: (api.root / "b").unlink(), "topic/x", "dirty"),
        (lambda: git(api.root, "commit", "-qam", "Delete"), "topic/x", "clean"),
        (lambda: repository(api.root / "inner", {"c": ""}), "topic/x", "clean"),
        (lambda: write(api.root, {"inner/c": "1"}), "topic/x", "dirty"),
        (lambda: git(api.root, "switch", "-q", "--detach"), "detached", "dirty"),
        (lambda: git(api.root / "inner", "commit", "-qam", "Edit"), "detached", "clean"),
    ]
    for step, branch, state in steps:
        step()
        expect(branch, state)


def test_a_plain_folder_an_empty_repository_and_a_damaged_one_are_searched(added, tmp_path):
    api = added(write(tmp_path, {"keep": "keep\n"}))
    assert stamp(api) == "not in git"
    git(tmp_path, "init", "-qb", "main")
    assert stamp(api) == "main with no commits, dirty"
    write(tmp_path, {".git/index": "damaged" * 10})
    assert stamp(api) == "git status failed"


def searched(root, query):
    async def search():
        with mock.patch.dict(os.environ):  # `Children` sets PATH.
            async with Children() as children:
                tree = tree_at(root)
                return await Grep(Home(str(root / "kithnet-home")), children).search(tree, tree.listing(), query)

    return run(search()).lines


def test_a_slow_regex_is_stopped_by_the_deadline(tmp_path, monkeypatch):
    monkeypatch.setattr("kithnet.code.grep.DEADLINE_SECONDS", 0.3)
    write(tmp_path, {f"{number}": ("a" * 24 + "!b\n") * 3 for number in range(900)})
    with pytest.raises(KithnetError, match="was stopped after"):
        searched(tmp_path, Query(r"(a|aa)+(a|aa)+b", regex=True, case_sensitive=True, glob="", context=0))


def test_a_git_without_perl_regexes_still_searches(tmp_path, monkeypatch):
    monkeypatch.setattr("kithnet.code.search_index.SearchIndex._has_perl_regex", lambda _: False)
    query = Query("a.b|x", regex=False, case_sensitive=False, glob="", context=0)
    write(tmp_path, {"f": "A.b|x\naxb\n"})
    assert searched(tmp_path, query) == ["f:1: A.b|x"]
    assert searched(tmp_path, query._replace(regex=True)) == ["f:1: A.b|x", "f:2: axb"]
