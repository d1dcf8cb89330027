"""The application on which the commands register.

Each command imports what it needs when it runs, so that --help is instant.
"""

from typing import Annotated

from cyclopts import App, Parameter

import objatlas

app = App(
    name="objatlas",
    help="Find the categories in unlabelled pictures, and how many there are.",
    help_format="plaintext",
    suppress_keyboard_interrupt=False,
    version=lambda: str(objatlas.__version__),
)

Flag = Annotated[bool, Parameter(negative="", show_default=False)]
Flattened = Parameter(name="*")
