"""One module for each row of `keepd_protocol.hosts`, named after it. Each defines `registration(options)`."""

import importlib

from keepd.setup.registration import Registration, SetupOptions


def registration_of(name: str, options: SetupOptions | None = None) -> Registration:
    found: Registration = importlib.import_module(f"{__name__}.{name}").registration(
        options or SetupOptions()
    )
    return found
