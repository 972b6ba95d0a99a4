"""Made-up texts. Values are drawn at run time, so no file of the project looks like a leak.

In a line of a `.txt` file here, `⏎` is a line break, and a secret stands between `«` and `»`.
`¤` is 12 to 32 random letters and digits, and `¤a20` is 20 of them. In place of `a`: `h` hexadecimal,
`l` lower case, `u` upper case, `d` digits, `b` base64.
"""

import random
import re
import string
from pathlib import Path

_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase,
    "u": string.ascii_uppercase + "234567",
    "d": string.digits,
    "b": string.ascii_letters + string.digits + "+/",
}


def templates(name):
    return [line for line in (Path(__file__).parent / f"{name}.txt").read_text().split("\n") if line]


def filled(template, seed=0):
    """The text, and the secrets in it."""
    draw = random.Random(f"{seed} {template}")

    def value(match):
        return "".join(draw.choices(_ALPHABETS[match[1] or "a"], k=int(match[2] or draw.randint(12, 32))))

    marked = re.sub(r"¤(?:([ahludb])(\d+))?", value, template.replace("⏎", "\n"))
    return re.sub("[«»]", "", marked), re.findall("«(.*?)»", marked, re.S)
