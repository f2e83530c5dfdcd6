"""A job in the project's own folder. Everything here blocks."""

from pathlib import Path

from kithnet.files import remove_tree
from kithnet.jobs.record import Place
from kithnet.jobs.snapshots import Difference, Git, difference, prefix_of, visible_paths, write_tree
from kithnet.paths import Home
from kithnet.visible.checkouts import Checkout
from kithnet.visible.git import Repository
from kithnet.visible.tree import Tree


class InPlace:
    """The folder is recorded apart, so that the owner's index and history are not touched."""

    def __init__(self, home: Home, project: Tree, place: Place) -> None:
        self._project = project
        self._place = place
        self._store = Path(home.path("jobs", f"{place.key}.git"))
        self._prefix = prefix_of(project)
        self._top = Path(project.prefix.removesuffix(self._prefix))
        self.folder = project.root
        self.branch: str | None = None

    def tree(self) -> Tree:
        return self._project

    def prepare(self) -> None:
        """A resumed job starts from now: since the last one the owner may have worked here too."""
        self._place.start = ""
        remove_tree(self._store)
        self._store.parent.mkdir(mode=0o700, exist_ok=True)
        for folder in ("objects", "refs", "info"):
            (self._store / folder).mkdir(parents=True)
        (self._store / "HEAD").write_bytes(b"ref: refs/heads/main\n")
        (self._store / "config").write_bytes(b"[core]\ncompression = 0\nfsync = none\n")
        (self._store / "info" / "attributes").write_bytes(b"* -text -filter -ident -working-tree-encoding !diff\n")
        self._place.start = write_tree(self._git(), self._top, visible_paths(self._project, self._prefix))

    def collect(self, message: str) -> Difference:
        try:
            if not self._place.start or not self._store.exists():
                return Difference([], "", [])
            git, visible = self._git(), visible_paths(self._project, self._prefix)
            return difference(git, self._place.start, write_tree(git, self._top, visible), visible)
        finally:
            remove_tree(self._store)

    def _git(self) -> Git:
        return Git(Repository(self._top, Checkout(self._top, self._store, self._store)))
