"""What each release stored. Run `python -m tests.released.record` at a release to add its file."""
