"""Flags that several commands share, and those that the installed plugins declare."""

from collections import defaultdict
from collections.abc import Callable

import click

import kgzoo
from kgzoo_cli.help_topics import write_by_topic


def shared_flag(name: str, help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """One whose type and default are those of the call in Python."""
    option = kgzoo.COMMAND_OPTIONS[name]
    kind = click.Choice(option.choices) if option.choices else option.type
    return click.option(
        option.flag, type=kind, default=option.default, show_default=True, help=help
    )


run_argument = click.argument("run", type=click.Path())
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
device_flag = click.option(
    "--device", default="auto", show_default=True, help="auto, cpu, cuda or cuda:N."
)
config_flag = click.option(
    "--config", metavar="FILE", help="TOML file of options; flags override it."
)
names_flag = click.option(
    "--names",
    multiple=True,
    metavar="FILE",
    help="Entities or relations, each with a name and perhaps a description. May be repeated.",
)
types_flag = click.option(
    "--types", multiple=True, metavar="FILE", help="Entities, each with a type. May be repeated."
)
numbers_flag = click.option(
    "--numbers",
    multiple=True,
    metavar="FILE",
    help="Entities, each with an attribute and its number or date. May be repeated.",
)
_top_flag = click.option("--top", default=20, show_default=True, help="How many to list.")
out_flag = click.option("--out", metavar="FILE", help="Write a .tsv, .csv or .parquet file.")
overwrite_flag = click.option("--overwrite", is_flag=True, help="Replace what is at --out.")
among_flag = shared_flag(
    "among", "On two domains: the answers' graph; other is the one that the question is not in."
)
slots_flag = click.option(
    "--slots", default=",".join(kgzoo.SLOTS), show_default=True, help="Slots to rank."
)
candidates_flag = shared_flag(
    "candidates", "Rank an entity among all, or among those that share a type with it."
)
filter_flag = click.option(
    "--filter",
    type=click.Choice(kgzoo.FILTERS),
    default="fact",
    show_default=True,
    help="Leave out candidates that complete a known fact, a known main triple, or none.",
)

_Declarations = list[tuple[kgzoo.Option, kgzoo.Component | None]]


class ReadingCommand(click.Command):
    """Takes `--format` and the readers' options. Plugins load only when the command is used."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if (key := f"kgzoo.{type(self).__name__}") not in ctx.meta:
            ctx.meta[key] = _flags(*self.declarations())
        own, count = super().get_params(ctx), len(self.params)
        taken = {flag for parameter in own for flag in parameter.opts}
        declared = [each for each in ctx.meta[key] if each.opts[0] not in taken]
        return [*own[:count], *declared, *own[count:]]

    def declarations(self) -> tuple[dict[str, str], _Declarations]:
        return {"format": "reader"}, kgzoo.read_options()

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        kinds = {option.flag: owner.kind for option, owner in self.declarations()[1] if owner}
        write_by_topic(ctx, formatter, kinds)


class TrainingCommand(ReadingCommand):
    """Takes the choice of every component, and everyone's options."""

    def declarations(self) -> tuple[dict[str, str], _Declarations]:
        return {"recipe": "recipe", **kgzoo.CHOOSERS}, kgzoo.train_options()


def _flags(choosers: dict[str, str], options: _Declarations) -> list[click.Option]:
    flags = []
    for key, kind in choosers.items():
        names = ", ".join(part.name for part in kgzoo.components(kind)) or "none is installed"
        flags.append(click.Option([f"--{key}"], metavar="NAME", help=f"The {kind}: {names}."))
    by_name: dict[str, _Declarations] = defaultdict(list)
    for option, owner in options:
        by_name[option.name].append((option, owner))
    return flags + [_flag(declarations) for declarations in by_name.values()]


def _flag(declarations: _Declarations) -> click.Option:
    """One flag for an option that several components may declare. Unset, it gives None."""
    option = declarations[0][0]
    owners: dict[str, list[str]] = defaultdict(list)
    for each, owner in declarations:
        if each.default is not None:
            owners[str(each.default)].append(owner.name if owner else "default")
    defaults = "; ".join(f"{', '.join(names)}: {default}" for default, names in owners.items())
    help = f"{option.help}  [{defaults}]" if defaults else option.help
    if option.type is bool:
        return click.Option([f"{option.flag}/--no-{option.flag[2:]}"], default=None, help=help)
    choices = dict.fromkeys(choice for each, _ in declarations for choice in each.choices)
    return click.Option(
        [option.flag], type=option.type, metavar="|".join(choices) or None, help=help
    )


def listing_command(command: Callable[..., None]) -> click.Command:
    """A command that lists the best rows of a table about a run."""
    for flag in json_flag, device_flag, overwrite_flag, out_flag, _top_flag, run_argument:
        command = flag(command)
    return click.command()(command)
