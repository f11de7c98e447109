"""The words by which plant and lab files say what a column, a row or a cell is."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TIME = _words(
    "time date datetime timestamp stamp tstamp ts epoch datum zeit zeitstempel uhrzeit fecha hora heure tijd tid"
)
ELAPSED = _words("h hr hrs hour hours min mins minute minutes s sec second seconds day days week weeks age cycles")
IDENTIFIER = _words(
    "id uid udi no nr num # index idx row rownames record recno sample serial obs observation instant key seq "
    "sequence batch lot run label unnamed"
)
UNNAMED = re.compile(r"column \d+|Unnamed: \d+|")


def words_of(name: str) -> list[str]:
    """The words of a name in lower case, also where it is written "SampleID" or "sample_id"."""
    return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def named(name: str, words: frozenset[str]) -> bool:
    """Whether a name holds any of `words`."""
    return not words.isdisjoint(words_of(name))
