"""Arranges a long list of options by topic."""

from collections.abc import Mapping

import click

# The usual options come first. Among the others, a kind stands for its components' options.
_USUAL = "Options"
_TOPICS = {
    "Reading files": "--format reader --drop-literals --drop-roles --drop-qualifiers",
    "The model": "--reciprocal scorer aggregator --reranker reranker --fitter",
    "Training": "--epochs-scale --batch-size --optimizer optimizer --average --corrupt --compile "
    "--batches --callback callback",
    "Negatives and loss": "--sampler sampler --loss loss --relation-weight --qualifier-weight "
    "--false-weight --penalty penalty --l2",
    "Validation": "--valid-size --test-size --validate-every --validate-by --patience --train-on "
    "--task",
    "Resuming and continuing": "--resume --continue --checkpoints --checkpoint-every "
    "--start-from --start-as",
    "Two graphs": "--domain1 --domain2 --alignment --equal-labels --regularizer regularizer "
    "--warm-start",
}
_PLACES = {
    key: (topic, place) for topic, keys in _TOPICS.items() for place, key in enumerate(keys.split())
}


def write_by_topic(
    ctx: click.Context, formatter: click.HelpFormatter, kinds: Mapping[str, str]
) -> None:
    """`kinds` has the kind of component that declares each flag of a plugin."""
    rows: dict[str, list[tuple[int, tuple[str, str]]]] = {x: [] for x in (_USUAL, *_TOPICS)}
    for parameter in ctx.command.get_params(ctx):
        flag = parameter.opts[0]
        topic, place = _PLACES.get(kinds.get(flag, flag), (_USUAL, 0))
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
            rows[topic].append((place, record))
    for topic, own in rows.items():
        if own:
            with formatter.section(topic):
                formatter.write_dl([record for _, record in sorted(own, key=lambda x: x[0])])
