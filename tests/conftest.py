import contextlib
import socket

import pytest
from hypothesis import HealthCheck, settings

from tests.support.machines import Machine
from tests.support.mail import InboxSocket
from tests.support.namespaces import Lan

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@contextlib.contextmanager
def _machines(folder):
    with contextlib.ExitStack() as cleanup:

        def make(name, **options):
            machine = Machine(folder / name, name, **options)
            cleanup.callback(machine.close)
            return machine

        yield make


@pytest.fixture
def machine(tmp_path):
    """Makes machines, not yet started, that end with the test."""
    with _machines(tmp_path) as make:
        yield make


@pytest.fixture(scope="module")
def module_machine(tmp_path_factory):
    """The same, for machines that the tests of one module share."""
    with _machines(tmp_path_factory.mktemp("machines")) as make:
        yield make


@pytest.fixture
def desk(machine):
    return machine("desk").start()


@pytest.fixture
def laptop(machine, desk):
    """Paired with `desk`, as someone else's device."""
    laptop = machine("laptop").start()
    desk.pair(laptop)
    return laptop


@pytest.fixture
def lan():
    with Lan() as network:
        yield network


@pytest.fixture
def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def inbox():
    """Makes inbox sockets that end with the test."""
    with contextlib.ExitStack() as cleanup:
        yield lambda on_notice=None: cleanup.enter_context(contextlib.closing(InboxSocket(on_notice)))
