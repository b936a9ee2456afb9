"""Results laid out as the HYPER² paper's tables, beside the figures that it prints."""

METRICS = "mrr", "hits@1", "hits@3", "hits@10"
# By run, slots and arity: the paper's figures in the order above, in thousandths.
DETAILED = {
    "II and III: head and tail": {
        ("jf17k", "head_tail", "all"): (583, 500, 620, 746),
        ("jf17k", "head_tail", "binary"): (395, 295, 427, 599),
        ("jf17k", "head_tail", "n-ary"): (721, 651, 762, 856),
        ("paper-recipe", "head_tail", "all"): (583, 500, 620, 746),
        ("wiki-filtered", "head_tail", "all"): (461, 391, 492, 597),
        ("wiki-filtered", "head_tail", "binary"): (462, 391, 492, 597),
        ("wiki-filtered", "head_tail", "n-ary"): (391, 304, 417, 570),
    },
    "II and III: with literals, on a copy whose train lacks binary facts with a literal": {
        ("literals", "head_tail", "all"): (453, 382, 485, 585),
        ("literals", "head_tail", "binary"): (461, 394, 493, 589),
        ("literals", "head_tail", "n-ary"): (359, 275, 394, 518),
    },
    "IV: relations": {
        ("jf17k", "relation", "all"): (950, 933, 964, 976),
        ("jf17k", "relation", "binary"): (929, 898, 957, 975),
        ("jf17k", "relation", "n-ary"): (966, 959, 969, 977),
        ("paper-recipe", "relation", "all"): (950, 933, 964, 976),
        ("wiki-filtered", "relation", "all"): (947, 914, 980, 987),
        ("wiki-filtered", "relation", "binary"): (947, 914, 980, 994),
        ("wiki-filtered", "relation", "n-ary"): (948, 918, 977, 994),
    },
    "V: qualifiers": {
        ("jf17k", "qualifier", "all"): (623, 554, 660, 748),
        ("paper-recipe", "qualifier", "all"): (623, 554, 660, 748),
        ("wiki-filtered", "qualifier", "all"): (507, 423, 543, 689),
    },
}
GROUPS = "head_tail", "qualifier", "relation"
# By run: the paper's MRR for those groups, as far as it gives them.
SWEEPS = {
    "VII: dimensions": {
        "dim-10": (520, 556, 926),
        "dim-20": (546, 590, 944),
        "jf17k": (583, 623, 949),
        "dim-100": (578, 629, 954),
        "dim-200": (579, 635, 958),
    },
    "IX: scoring functions": {
        "jf17k": (583, 623),
        "no-stretch": (532, 597),
        "no-translation": (542, 608),
        "two-stretches": (535, 601),
        "swapped": (556, 613),
        "learned-curvature": (),
    },
    "X: aggregation": {
        "jf17k": (583, 623),
        "add-max": (572, 612),
        "add-mean": (575, 614),
        "concat-min": (586, 471),
        "concat-max": (574, 476),
        "concat-mean": (576, 481),
    },
}
PUBLISHED_SECONDS = 601


def figures(record, filter, group, arity="all"):
    result = record[filter]
    return (result["metrics"] if arity == "all" else result["by_arity"][arity]).get(group)


def cell(values):
    return " / ".join(f"{value:.3f}".removeprefix("0") for value in values)


def print_table(title, header, rows):
    if not rows:
        return
    print(f"\nTable {title}\n\n| {' | '.join(header)} |\n" + "|---" * len(header) + "|")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def detailed_row(records, key, published):
    name, group, arity = key
    found = [figures(records[name], filter, group, arity) for filter in ("fact", "triple")]
    ours = [cell(each[metric] for metric in METRICS) if each else "the same" for each in found]
    return [name, arity, *ours, cell(each / 1000 for each in published)]


def sweep_row(records, name, published):
    ours = [figures(records[name], "fact", group)["mrr"] for group in GROUPS]
    triple = figures(records[name], "triple", "head_tail")["mrr"]
    return [name, cell(ours), cell([triple]), cell(each / 1000 for each in published)]


def print_tables(records):
    for title, rows in DETAILED.items():
        print_table(
            f"{title} (MRR / Hits@1 / Hits@3 / Hits@10)",
            ["Run", "Facts", "`fact`", "`triple`", "Paper"],
            [detailed_row(records, key, paper) for key, paper in rows.items() if key[0] in records],
        )
    for title, rows in SWEEPS.items():
        print_table(
            f"{title} (MRR of head and tail / qualifier / relation)",
            ["Run", "`fact`", "Head and tail, `triple`", "Paper"],
            [sweep_row(records, name, paper) for name, paper in rows.items() if name in records],
        )
        if "learned-curvature" in rows and (record := records.get("learned-curvature")):
            print(f"\nThe learned curvature is −{record['curvature']:.2f}.")
    if record := records.get("dim-100"):
        seconds = f"{record['fact']['ranking_seconds']:.0f} s", f"{PUBLISHED_SECONDS} s"
        print_table("VIII: every slot of JF17K at d=100", ["kgzoo", "Paper, RTX 3080"], [seconds])
