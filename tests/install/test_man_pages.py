"""The installed man pages, as man shows them."""

import os
import re

from installation import options_in, run


def man(prefix, page):
    environment = os.environ | {"MANWIDTH": "80", "LC_ALL": "C.UTF-8"}
    done = run("man", "--warnings=w", "--manpath", prefix / "share/man", page, env=environment)
    assert done.stderr == ""
    return done.stdout


def test_the_first_page_leads_to_every_command(prefix, helps):
    page = man(prefix, "eofkit")
    assert re.findall(r"eofkit-(\w+)\(1\)", page) == list(helps)
    assert "EXIT STATUS" in page


def test_every_option_is_there_with_its_value(prefix, helps):
    for command, help_text in helps.items():
        page = man(prefix, f"eofkit-{command}")
        options = options_in(help_text)
        assert len(options) == len(re.findall("^  -", help_text, re.MULTILINE))
        for name, form in options.items():
            assert re.search(rf"^ +(-\w, )?{re.escape(f'{name} {form}'.strip())}\s", page, re.MULTILINE), name


def test_examples_can_be_copied(prefix, helps):
    for command, help_text in helps.items():
        examples = help_text.split("Examples:\n")[1].split("\n\n")[0].strip().splitlines()
        shown = {line.strip() for line in man(prefix, f"eofkit-{command}").splitlines()}
        assert {example.strip() for example in examples} <= shown


def test_operands_help_and_defaults_are_shown(prefix):
    assert "eofkit project MODES INPUT... [OPTION...]" in man(prefix, "eofkit-project")
    page = " ".join(man(prefix, "eofkit-eof").split())
    assert "--tol X The largest residual allowed for any mode. The default is 1e-08." in page
