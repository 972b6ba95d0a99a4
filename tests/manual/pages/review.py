import re
import textwrap

from tests.support.references import DOCS


def the_proposal_on_the_page(reader):
    block = re.search(r"    ## Memory propose\n(    .*\n)+", (DOCS / "review.md").read_text())[0]
    reader.sandbox.write("ferry/rule.md", textwrap.dedent(block))


def a_gotcha(reader):
    added = reader.sandbox.keepd("add", "gotcha", "Kiosk clock drifts", "Four minutes a week.").stdout
    reader.real_values["274a253e059d"] = added.split()[2]


BEFORE = {"keepd propose": the_proposal_on_the_page, "keepd forget": a_gotcha}
