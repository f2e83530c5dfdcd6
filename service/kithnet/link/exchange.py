"""The cryptography of pairing, without I/O: SPAKE2 bound to both certificates, confirmed both ways."""

import hashlib
import hmac
from typing import Literal

from spake2 import SPAKE2_A, SPAKE2_B

from kithnet.errors import Refused

MESSAGE_BYTES = 33
Side = Literal["host", "joiner"]
MISMATCH = (
    "Pairing failed: the code was wrong, or something between the two devices interfered.",
    "A code works for one attempt only. Show a new code.",
)


class Exchange:
    """A device in the middle must show each side its own certificate, so the two keys then differ."""

    def __init__(self, side: Side, code: str, *, host_certificate: bytes, joiner_certificate: bytes) -> None:
        self._side = side
        self._spake = (SPAKE2_A if side == "host" else SPAKE2_B)(
            code.encode(),
            idA=b"kithnet host " + hashlib.sha256(host_certificate).digest(),
            idB=b"kithnet joiner " + hashlib.sha256(joiner_certificate).digest(),
        )
        self.message: bytes = self._spake.start()
        self._key: bytes

    def receive(self, message: bytes) -> None:
        # The library accepts longer messages, a padded identity point among them.
        if len(message) != MESSAGE_BYTES:
            raise Refused(*MISMATCH)
        try:
            self._key = self._spake.finish(message)
        except Exception as error:  # It raises several unrelated types for a bad point.
            raise Refused(*MISMATCH) from error

    def proof(self, name: str) -> bytes:
        return self._mac(self._side, name)

    def verify(self, name: str, proof: bytes) -> None:
        if not hmac.compare_digest(proof, self._mac("joiner" if self._side == "host" else "host", name)):
            raise Refused(*MISMATCH)

    def _mac(self, side: Side, name: str) -> bytes:
        return hmac.digest(self._key, f"kithnet confirm {side} {name}".encode(), "sha256")
