"""The tests that run on Windows and under wine: `python -m tests.packaging.windows_core [PYTEST OPTION...]`.

They are the ones about paths, encodings, locks and processes. Many others need what Windows or wine lacks: symbolic
links, FIFOs, file modes, signals, a POSIX shell, or names that Windows does not allow.
"""

import sys
from pathlib import Path

import pytest

# For each file, how the names of its chosen tests begin.
CORE = {
    "tests/test_shim.py": """
        a_session_outlives_a_killed_hub stop_holds_until a_second_hub_steps_back the_shim_imports_next_to_nothing
        a_runs_pass_opens_only a_damaged_store_is_named closing_the_input_answers
    """,
    "tests/test_upgrade.py": "an_older_hub_is_replaced a_missing_git_is_explained",
    "tests/test_questions.py": """
        two_projects_on_one_machine a_run_gets_the_confining_flags large_text_arrives_whole no_process_outlives
    """,
    "tests/test_projects.py": """
        a_repository_is_seen roots_come_before home_and_what_is_above_it a_worktree_belongs a_nested_repository_is_part
    """,
    "tests/code/test_reading.py": """
        a_file_is_read_whole following_the_notes a_binary_file_is_described an_outline_has_lines
        every_kind_of_instruction_file
    """,
    "tests/code/test_search.py": """
        a_pattern_is_literal word_characters_take_in a_glob_narrows a_bare_word_finds what_looks_like_an_option
        a_bom_crlf_and text_that_is_not_utf8 edits_and_rules_count a_plain_folder_an_empty
    """,
    "tests/code/test_changes.py": """
        branch_commits_and_every_kind a_path_narrows_changes a_session_in_a_worktree a_merge_conflict
    """,
    "tests/visible/test_tree.py": """
        a_rule_counts_in an_ignored_file_shows new_renamed_and_deleted a_hidden_path_fails_exactly a_plain_folder_obeys
        a_worktree_has_its_own_index a_project_inside_a_repository a_bom_crlf_and kithnetignore_matches_any_case
    """,
    "tests/messages/test_delivery.py": """
        a_message_is_queued mail_waits_in_order a_reply_that_reached_no_live_client the_sender_is_told_once
    """,
    "tests/tasks/test_tasks.py": "a_task_goes_round no_title_leaves_the_folder",
}

if __name__ == "__main__":
    for file, starts in CORE.items():
        source = Path(file).read_text("utf-8")
        if gone := [start for start in starts.split() if f"def test_{start}" not in source]:
            sys.exit(f"{file} has no test that begins with: {', '.join(gone)}")
    names = ["windows_hub", *(f"test_{name}" for names in CORE.values() for name in names.split())]
    options = ["-n", "0", "-q", "--tb=short", "-p", "no:cacheprovider", "-k", " or ".join(names), *sys.argv[1:]]
    sys.exit(pytest.main([*options, "tests/packaging/test_windows_hub.py", *CORE]))
