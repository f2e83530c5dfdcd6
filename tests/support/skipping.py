"""A hub for which time can be made to pass."""

from tests.faults.bed import Clock


def start_skipping(machine):
    """`machine.skip_to(minutes)` moves both of its hub's clocks, and returns once the timers that fell due have run."""
    clock, usual = Clock(machine.folder / "clock"), machine.env
    machine.env = usual | clock.env | {"FAKETIME_DONT_FAKE_MONOTONIC": "0"}
    machine.start().env = usual

    def skip_to(minutes):
        machine.call("list_peers")  # So that it has set its next timers.
        clock.move(minutes / 60)
        machine.call("list_peers")

    machine.skip_to = skip_to
    return machine
