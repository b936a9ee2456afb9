"""Where each benchmark was published, pinned to a commit."""

from kgzoo import Download

_GITHUB = "https://raw.githubusercontent.com"
_NALP = f"{_GITHUB}/gsp2014/NaLP/44283311460d159c9ba692303ca860b893054732/data/JF17K_version1"
_STARE = f"{_GITHUB}/migalkin/StarE/f40a5ee082d61851477e9870c21e991c7d91deb3/data/clean"
_PEOPLE = f"{_GITHUB}/gsp2014/WikiPeople/c8549734a774365000b92ed3b22a3b411572f4d1/WikiPeople"
_CONVE = f"{_GITHUB}/TimDettmers/ConvE/f3c0eb286025410fa5b4c04696c918264163d0ca"

JF17K = Download(
    {
        f"{_NALP}/train.txt": ("f9407981a6873126e73c58adc8b7a9a5c32e653d8c06e535fa87e89ba7319b57"),
        f"{_NALP}/test.txt": ("cd4f70ff2fe34ed6574daa7bd54b78b8725193e814f4f8d86cfbabb90f41dbf3"),
    },
    ("train", "test"),
    {"format": "tuples"},
)
JF17K_CLEAN = Download(
    {
        f"{_STARE}/jf17k/train.txt": (
            "c9fc2a43fdca66f7bff8fec254c66d184bba03a5ee9492c4ceebfb45bac6493f"
        ),
        f"{_STARE}/jf17k/test.txt": (
            "2e5d590c8878b3f1dd36baffb1ccd00ed96d277d9d5d159ffc819865ef24c0bf"
        ),
    },
    ("train", "test"),
)
WD50K = Download(
    {
        f"{_STARE}/wd50k/statements/train.txt": (
            "e9aba6bb10e3deba00e2172d793ee793b93d134050d2fd00038f74e5757ecf59"
        ),
        f"{_STARE}/wd50k/statements/valid.txt": (
            "1e14707f2be1df2725f85876894c937e3293ff7bce68aaf8b340c743fb0a6f3d"
        ),
        f"{_STARE}/wd50k/statements/test.txt": (
            "d361fe8b4a0cfb41016471f9118f2d61ef0ed5c97569709ec2ba869b721b5028"
        ),
    }
)
WD50K_100 = Download(
    {
        f"{_STARE}/wd50k_100/statements/train.txt": (
            "383a1c794128fde7c595b53cfdb7b4fd5a13924ad9347f6a06b106bd54abbc60"
        ),
        f"{_STARE}/wd50k_100/statements/valid.txt": (
            "100a7acb06c79d1ed4c195f7f8973131feaeead30e07d5e08e901ab4c740727a"
        ),
        f"{_STARE}/wd50k_100/statements/test.txt": (
            "d27ee487fac4f53ba333562603cbd5866d40b876fb3b56e1c00ecb2f9490c565"
        ),
    }
)
WIKIPEOPLE_LITERALS = Download(
    {f"{_PEOPLE}/n-ary_{split}.json": None for split in ("train", "valid", "test")}
)
WIKIPEOPLE = Download(WIKIPEOPLE_LITERALS.files, options={"drop_literals": True})
FB15K237 = Download(
    {
        f"{_CONVE}/FB15k-237.tar.gz": (
            "311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8"
        )
    }
)
WN18RR = Download(
    {
        f"{_CONVE}/WN18RR.tar.gz": (
            "1eb9152f804c140d163462c0d49f65e5a0b30ab5fbb375c5e3353c11a6249060"
        )
    }
)
