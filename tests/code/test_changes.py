import re
import shutil

from hypothesis import given
from hypothesis import strategies as st

from kithnet.code.diffs import Patch
from tests.support.repos import git, repository, write


def changed(project, **arguments):
    return re.findall(r"^[MDA] .*", project.call("get_changes", **arguments), re.MULTILINE)


def test_branch_commits_and_every_kind_of_change_are_shown(project):
    api = project({"edited": "old\n", "deleted": "gone\n", "moved": "same\n"})
    assert "No uncommitted changes." in api.call("get_changes")
    write(api.root, {"edited": "new\r\n", "new": "fresh\n", "staged": "ready\n", "undone": "x", "logo": b"\0x"})
    git(api.root, "add", "staged", "undone")
    git(api.root, "mv", "moved", "renamed")
    for name in ("deleted", "undone"):
        (api.root / name).unlink()
    lines = api.lines("get_changes")
    assert re.fullmatch(r"Branch main \w{7}, dirty", lines[0])
    assert lines[1].endswith("Test: First commit")
    assert changed(api) == ["M edited", "D deleted", "D moved", "A logo", "A new", "A renamed", "A staged"]
    assert {"-old", "+new", "-gone", "+fresh", "+ready", "Binary files /dev/null and b/logo differ"} <= set(lines)


def test_a_path_narrows_changes_and_history_also_when_it_is_deleted(project):
    api = project({"src/a": "1\n", "src-b": "1\n", "old/c": "1\n"})
    write(api.root, {"src-b": "2\n"})
    git(api.root, "commit", "-qam", "Elsewhere")
    write(api.root, {"src/a": "2\n", "src-b": "3\n"})
    shutil.rmtree(api.root / "old")
    assert changed(api, path="src") == ["M src/a"]
    assert changed(api, path="old") == changed(api, path="old/c") == ["D old/c"]
    assert "Elsewhere" not in api.call("get_changes", path="src")


def test_a_path_with_pathspec_magic_means_only_itself(project):
    api = project({"*": "1\n", ":(glob)**": "1\n", ".env": "canary\n"})
    write(api.root, {"*": "2\n", ":(glob)**": "2\n", ".env": "canary 2\n"})
    assert changed(api) == ["M *", "M :(glob)**"]
    assert "canary" not in api.call("get_changes")


def test_hidden_files_stay_hidden_when_deleted_or_replaced(project):
    files = {"a/.env": "canary", "b/.kithnetignore": "plan", "b/plan": "canary", "c": "1\n", "d/.env": "canary"}
    api = project(files)
    for folder in "abd":
        shutil.rmtree(api.root / folder)
    (api.root / "c").unlink()
    write(api.root, {"a": "now a file\n", "c/.env": "canary"})
    git(api.root, "add", "-A")
    text = api.call("get_changes")
    assert "+now a file" in text
    assert not re.search(r"canary|\.env|plan", text)


def test_a_project_in_a_larger_repository_shows_only_its_own_part(added, tmp_path):
    repository(tmp_path, {"api/a": "1\n", "web/b": "1\n"})
    write(tmp_path, {"web/b": "2\n"})
    git(tmp_path, "commit", "-qam", "canary")
    write(tmp_path, {"api/a": "2\n", "web/b": "canary\n", "web/new": "canary\n"})
    text = added(tmp_path / "api").call("get_changes")
    assert "--- a/a\n+++ b/a\n" in text
    assert "canary" not in text


def test_changes_in_a_submodule_count(project, tmp_path):
    api = project({"a": ""})
    git(api.root, "submodule", "add", repository(tmp_path / "lib", {"x": "1\n"}), "vendor/lib")
    git(api.root, "commit", "-qm", "Add lib")
    write(api.root, {"vendor/lib/x": "2\n"})
    assert changed(api) == ["M vendor/lib/x"]
    assert {"+++ b/vendor/lib/x", "+2"} <= set(api.lines("get_changes"))


def test_a_session_in_a_worktree_sees_that_worktree(project, hub, tmp_path):
    api = project({"a": "main\n"})
    git(api.root, "worktree", "add", "-qb", "topic", tmp_path / "topic")
    session = hub.session(write(tmp_path / "topic", {"a": "topic\n"}))
    assert re.search(r"Branch topic.*\+topic", session.call("get_changes", project=api.name), re.DOTALL)
    assert "a:1: topic" in session.call("search_code", project=api.name, pattern="topic")
    assert api.search("topic") == []


def test_a_merge_conflict_is_shown(project):
    api = project({"a": "base\n"})
    (api.root / "a").write_text("theirs\n")
    git(api.root, "switch", "-qc", "theirs")
    git(api.root, "commit", "-qam", "Theirs")
    git(api.root, "switch", "-q", "main")
    write(api.root, {"a": "ours\n"})
    git(api.root, "commit", "-qam", "Ours")
    git(api.root, "read-tree", "-m", "HEAD~", "HEAD", "theirs")
    write(api.root, {"a": "conflict\n"})
    assert git(api.root, "ls-files", "--unmerged")
    assert changed(api) == ["M a"]
    assert "+conflict" in api.lines("get_changes")


def test_a_huge_diff_and_many_files_are_cut_fairly(project):
    api = project({"huge": "", "small": ""})
    write(api.root, {"huge": "line\n" * 200_000, "small": "seen\n", **{f"z/{n:050}": "" for n in range(200)}})
    text = api.call("get_changes")
    assert "+seen" in text
    assert f"… and {202 - len(changed(api))} more" in text
    assert "Cut to fit" in text
    assert len(text) < 41_000


def test_a_minified_line_is_cut_and_what_follows_it_is_shown(project):
    api = project({"a.js": "1\n", "b.js": "1\n"})
    write(api.root, {"a.js": "x" * 60_000 + "\nafter\n", "b.js": "y" * 500_000})
    assert {f"+{'x' * 1999}[…]", "+after", f"+{'y' * 1999}[…]"} <= set(api.lines("get_changes"))
    assert "Cut to fit" in api.call("get_changes", path="b.js")


def test_a_plain_folder_has_no_changes_and_a_new_repository_only_new_files(added, tmp_path):
    api = added(write(tmp_path, {"a": "1\n", "b": "2\n"}))
    assert "not in a git repository" in api.refusal("get_changes")
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "a")
    assert changed(api) == ["A a", "A b"]


def test_a_file_that_git_cannot_compare_costs_no_other_its_diff(project):
    api = project({"a": "first\n", "b": "second\n", "c": "third\n"})
    blob = git(api.root, "rev-parse", "HEAD:b").strip()
    (api.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    write(api.root, dict.fromkeys("abc", "new\n"))
    assert {"-first", "(git could not compare b)", "-third"} <= set(api.lines("get_changes"))


@given(
    st.lists(st.lists(st.sampled_from(["+diff --git a/x b/x\n", "-\n", " é\n"]), max_size=4), max_size=4),
    st.integers(1, 40),
)
def test_a_patch_is_parted_by_file_however_it_arrives(bodies, size):
    diffs = [f"diff --git a/{n} b/{n}\n{''.join(body)}" for n, body in enumerate(bodies)]
    output, patch = "".join(diffs).encode(), Patch()
    for start in range(0, len(output), size):
        patch.feed(output[start : start + size])
    assert patch.finish() == diffs
