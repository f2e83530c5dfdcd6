"""What set-up and removal report."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from kithnet.clients import Action, Outcome
from kithnet.errors import KithnetError
from kithnet.login.service import Service


@dataclass(frozen=True)
class ServiceOutcome:
    action: Action
    service: Service
    # What a dry run would write.
    definition: str = ""


@dataclass
class Report:
    """What was done, or would be. One step's failure is listed here, and the other steps are still taken."""

    clients: list[Outcome] = field(default_factory=list)
    services: list[ServiceOutcome] = field(default_factory=list)
    # Why this machine can have no login service, which is not a failure.
    no_service: KithnetError | None = None
    errors: list[KithnetError] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return bool(self.errors) or any(each.action is Action.FAILED for each in self.clients)

    @contextlib.contextmanager
    def step(self) -> Iterator[None]:
        try:
            yield
        except KithnetError as error:
            if str(error) not in map(str, self.errors):
                self.errors.append(error)
