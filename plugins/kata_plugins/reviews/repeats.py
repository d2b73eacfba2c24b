"""Propose a learning for each request that reviewers made of several pieces of work."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kata import Evidence, Learning, MethodChange, Proposal
from kata_plugins.knowledge.api import is_for_any
from kata_plugins.reviews.wording import are_alike, key_words, requests_in

SOURCE = "reviews"
#: Of how many pieces of work the same thing must have been asked, unless the config says otherwise.
FEWEST = 3
#: Comparing is quadratic at worst, so only this many of the newest sentences are compared.
_MOST_COMPARED = 3000
_MOST_SENTENCES = 3
_MOST_CITED = 10


@dataclass(frozen=True)
class Remark:
    """A comment, a finding, or a person's reason for sending work back."""

    #: The id of the bet, or the address of the pull request, that it was made on, and what to call that.
    work: str
    label: str
    #: The stage that has to act on it.
    stage: str
    text: str
    author: str | None = None
    path: str | None = None
    url: str | None = None
    #: None for a pull request that was no bet's.
    cycle_id: str | None = None


@dataclass(frozen=True)
class Repeat:
    """What was asked for, in one or more sentences, and the remarks that asked, each with its own wording."""

    sentences: list[str]
    remarks: dict[Remark, str]

    @property
    def stage(self) -> str:
        return next(iter(self.remarks)).stage

    def earlier_among(self, proposals: Iterable[Proposal]) -> Proposal | None:
        """Return the first of the proposals that is about this request, however it is worded."""
        for proposal in proposals:
            stage, _, sentence = proposal.subject.partition(": ")
            is_same = any(are_alike(sentence, own) for own in (*self.sentences, *self.remarks.values()))
            if (proposal.source, stage) == (SOURCE, self.stage) and is_same:
                return proposal
        return None

    def proposal(self, works: str) -> Proposal:
        """`works` says what the remarks were made on, such as `bets`."""
        said, files = " ".join(self.sentences), _patterns(list(self.remarks))
        scope = f" The advice is only for bets that touch {' or '.join(files)}." if files else ""
        return Proposal(
            description=f'Tell {self.stage} what reviewers keep asking for: "{self.sentences[0]}"',
            rationale=f"Reviewers asked for this on {_count(self.remarks)} {works}.{scope}",
            priority="high",
            source=SOURCE,
            subject=f"{self.stage}: {self.sentences[0]}",
            change=MethodChange(learnings={self.stage: said}, learning_files=files or None),
            evidence=[_cite(remark, sentence) for remark, sentence in self.remarks.items()][:_MOST_CITED],
            evidence_total=len(self.remarks),
        )


def repeats(remarks: Iterable[Remark], learnings: Iterable[Learning], fewest: int) -> list[Repeat]:
    """Return what `fewest` pieces of work were asked for and no learning says, commonest first. Give newest first."""
    said = [(remark, sentence) for remark in remarks for sentence in requests_in(remark.text)][:_MOST_COMPARED]
    advice = [(one, sentence) for one in learnings for sentence in requests_in(one.content)] if said else []
    found: list[Repeat] = []
    for sentence, asking in _groups([pair for pair in said if not _is_advised(*pair, advice)], fewest):
        # Sentences that always come together, such as a request and its reason, are one request.
        same = next((repeat for repeat in found if asking.keys() <= repeat.remarks.keys()), None)
        if same is None:
            found.append(Repeat([sentence], asking))
        elif len(same.sentences) < _MOST_SENTENCES:
            same.sentences.append(sentence)
    return found


def _groups(said: list[tuple[Remark, str]], fewest: int) -> Iterator[tuple[str, dict[Remark, str]]]:
    """Yield the wording that most pieces of work share, with the remarks that share it; then the same of the rest."""
    places: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for place, (remark, sentence) in enumerate(said):
        for word in key_words(sentence):
            places[remark.stage, word].add(place)
    alike = {}
    for stage, sentence in dict.fromkeys((remark.stage, sentence) for remark, sentence in said):
        # Only the sentences that have a word in common with it are compared.
        near = sorted({place for word in key_words(sentence) for place in places[stage, word]})
        alike[stage, sentence] = [said[place] for place in near if are_alike(sentence, said[place][1])]
    taken: set[tuple[Remark, str]] = set()
    for (_, sentence), pairs in sorted(alike.items(), key=lambda item: -_count(dict(item[1]))):
        # A short sentence may be like two others that have nothing to do with each other.
        wordings = [sentence]
        for other in dict.fromkeys(other for remark, other in pairs if (remark, other) not in taken):
            if all(are_alike(other, wording) for wording in wordings):
                wordings.append(other)
        asking = dict(pair for pair in pairs if pair[1] in wordings and pair not in taken)
        if _count(asking) >= fewest:
            taken.update(pairs)
            yield sentence, asking


def _count(remarks: Iterable[Remark]) -> int:
    return len({remark.work for remark in remarks})


def _is_advised(remark: Remark, sentence: str, advice: list[tuple[Learning, str]]) -> bool:
    saying = (learning for learning, advised in advice if are_alike(sentence, advised))
    return any(not remark.path or is_for_any(learning, [remark.path]) for learning in saying)


def _patterns(remarks: Sequence[Remark]) -> list[str]:
    """Return a pattern for each kind of commented file, in their common folder, or none if some work had no file."""
    if _count(remark for remark in remarks if remark.path) < _count(remarks):
        return []
    folders = defaultdict(set)
    for path in filter(None, (remark.path for remark in remarks)):
        folder, name = posixpath.split(re.sub(r"[][*?!#\\]", r"\\\g<0>", path.lstrip("/")))
        suffix = posixpath.splitext(name)[1]
        folders[f"*{suffix}" if suffix else name].add(folder)
    patterns = []
    for kind, own in sorted(folders.items()):
        common = posixpath.commonpath(list(own))
        patterns.append(f"{common}/{kind}" if len(own) == 1 else posixpath.join(common, "**", kind))
    return patterns


def _cite(remark: Remark, sentence: str) -> Evidence:
    source = ", ".join(filter(None, [remark.author, remark.path, remark.url]))
    text = f"{remark.label}: {sentence}" + (f" ({source})" if source else "")
    bet_id = remark.work if remark.cycle_id else None
    return Evidence(kind="comment" if remark.author else "finding", text=text, bet_id=bet_id, cycle_id=remark.cycle_id)
