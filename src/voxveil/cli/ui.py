"""voxveil ui"""

from typing import Annotated

from typer import Option

import voxveil


def ui(
    port: Annotated[int, Option(help="The port on this machine.", show_default="any")] = 0,
    browser: Annotated[bool, Option(help="Open the page in the browser.")] = True,
) -> None:
    """Anonymize a recording on a page in your browser, without the internet."""
    voxveil.ui(port=port, browser=browser, log=lambda line: print(line, flush=True))
