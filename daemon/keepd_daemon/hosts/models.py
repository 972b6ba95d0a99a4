"""The windows of the models that keepd knows, whichever host runs them."""

import re

LARGE, SMALL = 1_000_000, 200_000
ALIASES = {"default": "opus-5-6", "opus": "opus-5-6", "sonnet": "sonnet-5-6", "haiku": "haiku-5-5"}
WINDOWS = {
    **dict.fromkeys(("opus-4-7", "opus-4-8", "opus-5", "opus-5-5", "opus-5-6", "haiku-5-5"), LARGE),
    **dict.fromkeys(("sonnet-5", "sonnet-5-5", "sonnet-5-6", "fable-5", "fable-5-1"), LARGE),
    **dict.fromkeys(("sonnet-4", "sonnet-4-5", "sonnet-4-6", "opus-4-5", "opus-4-6", "haiku-4-5"), SMALL),
}
_FAMILY = re.compile(r"(?:opus|sonnet|haiku|fable)-\d(?:-\d{1,2})?(?!\d)")


def window_size(model: str) -> int:
    return LARGE if model.endswith("[1m]") else family_size(model)


def family_size(model: str) -> int:
    return WINDOWS.get(family(model), SMALL if "haiku" in model else LARGE)


def family(model: str) -> str:
    """The same for an alias, a dated name, a provider's name and a [1m] variant."""
    name = model.lower().removesuffix("[1m]")
    return found[0] if (found := _FAMILY.search(name)) else ALIASES.get(name, name)
