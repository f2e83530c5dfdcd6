"""The command that narrates the demo."""

from typing import Annotated

import typer

from kithnet.cli.output import say


def demo(
    ask: Annotated[bool, typer.Option("--ask", help="Add a real question, on your Claude account.")] = False,
) -> None:
    """See Kithnet work between two throwaway devices."""
    from kithnet.demo.tour import tour

    def tell(voice: str, text: str) -> None:
        if voice == "step":
            say(f"\n{text}", bold=True)
        else:
            lines = (f"{'  ' if voice == 'command' else '    '}{line}" for line in text.split("\n"))
            say("\n".join(lines), fg={"command": "cyan", "refusal": "yellow"}.get(voice))

    tour(tell, ask=ask)
