"""Writes commands.md from the command's own help."""

from pathlib import Path

import click

from kgzoo_cli.main import main

INTRODUCTION = """# Commands

This page is the output of `--help`, written by `python docs/commands.py`. A topic that several
commands share is shown only for the first of them. Plugins add options of their own.
"""


def sections(command, name, shown, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    paragraphs = []
    for paragraph in command.get_help(context).split("\n\n"):
        title, words = paragraph.partition("\n")[0], tuple(paragraph.split())
        if title != "Options:" and words in shown:
            paragraph = f"{title} as for {shown[words]}"
        shown.setdefault(words, context.command_path)
        paragraphs.append(paragraph)
    yield f"## `{context.command_path}`\n\n```text\n" + "\n\n".join(paragraphs) + "\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from sections(child, child_name, shown, context)


def reference():
    return "\n".join([INTRODUCTION, *sections(main, "kgzoo", {})])


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference(), "utf-8")
