"""Asking real shells what they would complete. Each function gives the offers for the end of each line."""

import os
import re

import pexpect
from installation import run


def offers_at_a_terminal(shell, setup, lines):
    """`setup` makes Tab insert every offer. The line is then run, with eofkit a function that prints it."""
    environment = os.environ | {"TERM": "dumb", "INPUTRC": os.devnull, "HISTFILE": os.devnull}
    offers = []
    with pexpect.spawn(shell, env=environment, encoding="utf-8", dimensions=(24, 4000)) as terminal:
        terminal.delaybeforesend = None
        terminal.sendline(f"""PS1='ready''> '; eofkit() {{ printf '<<%s>>' "$@"; }}; {setup}""")
        terminal.expect("ready> ")
        for line in lines:
            terminal.sendline(line + "\t")
            terminal.expect(r"<<.*?ready> ")
            *typed, last = line.split(" ")[1:]
            offers.append(set(re.findall("<<(.*?)>>", terminal.after)[len(typed) :]) - {last})
    return offers


def bash(prefix, lines):
    setup = f"source {prefix}/share/bash-completion/completions/eofkit; bind TAB:insert-completions"
    return offers_at_a_terminal("bash --norc", setup, lines)


def zsh(prefix, lines):
    setup = (
        f"fpath+=({prefix}/share/zsh/site-functions); autoload compinit; compinit -u -D; "
        "insert_all() { _main_complete; compstate[insert]=all }; "
        "zle -C insert_all complete-word insert_all; bindkey '^I' insert_all"
    )
    return offers_at_a_terminal("zsh --no-rcs", setup, lines)


def fish(prefix, lines):
    script = 'source $argv[1]; for line in $argv[2..]; complete --do-complete "$line"; echo "<end>"; end'
    path = prefix / "share/fish/vendor_completions.d/eofkit.fish"
    answers = run("fish", "--no-config", "--command", script, path, *lines).stdout.split("<end>\n")[:-1]
    return [{offer.split("\t")[0] for offer in answer.splitlines()} for answer in answers]
