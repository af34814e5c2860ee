"""Recognition of ordered answer scales that are written in English words."""

import re
from collections.abc import Sequence

from ampdc.table.levels import Level

_MIN_LEVELS = 3
_MAX_LEVELS = 16

# Each scale ascends, with a slash between synonyms.
_SCALE_TEXTS = (
    "never/no/none of the time, almost never/hardly ever/very rarely, rarely/seldom, occasionally,"
    " sometimes/some of the time, about half the time, often/frequently/regularly,"
    " very often/very frequently, usually/most of the time, almost always, always/all the time"
    "/all of the time",
    "never, rarely/less often, less than once a year, yearly/annually/once a year,"
    " a few times a year/several times a year, quarterly, less than once a month,"
    " monthly/once a month, a few times a month/several times a month, fortnightly,"
    " less than once a week, weekly/once a week, a few times a week/several times a week,"
    " daily/every day/once a day, a few times a day/several times a day, hourly",
    "none/no, very low/lowest, low, below average/below normal,"
    " medium/med/mid/middle/moderate/average/normal, above average/above normal, high,"
    " very high/highest, critical/extreme",
    "terrible/awful, very poor/very bad, poor/bad, below average, fair,"
    " average/ok/okay/neutral/acceptable/satisfactory, above average, good, very good, great,"
    " excellent, outstanding",
    "none/not at all/none at all, very little/not much, a little/slightly, some/somewhat,"
    " a moderate amount/moderately, quite a bit/quite a lot, a lot/very/very much,"
    " a great deal/extremely/completely",
    "none/absent, minimal, mild, moderate, severe, very severe/extreme",
    "definitely not, probably not, maybe/might or might not/possibly, probably/probably yes,"
    " definitely/definitely yes",
)
SCALES = [
    {word: rank for rank, words in enumerate(text.split(", ")) for word in words.split("/")}
    for text in _SCALE_TEXTS
]

# Scales around any one adjective or verb: "strongly disagree", "not at all likely".
INTENSITIES = {
    **dict.fromkeys(["slightly", "a little", "a bit", "mildly"], 1),
    **dict.fromkeys(["somewhat", "tend to", "fairly", "rather", "partly"], 2),
    **{"moderately": 3, "": 4, "quite": 5, "mostly": 5},
    **dict.fromkeys(["very", "strongly", "much", "highly"], 6),
    **dict.fromkeys(["extremely", "completely", "totally", "very strongly"], 7),
    **{"not very": -1, "not so": -1, "not too": -1, "not": -4, "not at all": -7},
}
_MODIFIER = "|".join(sorted(filter(None, INTENSITIES), key=len, reverse=True))
_ANSWER = re.compile(rf"(?:({_MODIFIER}) )?(\w+)(?: ({_MODIFIER}|at all))?")
_NEUTRAL = re.compile(r"neutral|neither\b.*|undecided|indifferent|(about )?the same")
NEGATION = re.compile(r"^(dis|un|in|im|ir)")
ANTONYMS = {"difficult": "easy", "negative": "positive", "oppose": "support", "worse": "better"}
_NON_ANSWER = re.compile(
    r"(i )?(don'?t|do not) know|not sure|unsure|n/?a|not applicable|does not apply|no opinion"
    r"|no answer|prefer not to (say|answer)|refused|unknown|can'?t say"
)
_NUMBERED = re.compile(r"(\d\d?)(?:\+|(?: ?[-=.:)(] ?| )([^\W\d].*?)\)?)?")


def score_answers(levels: Sequence[Level]) -> dict[Level, float] | None:
    """Return a score that orders each level, if the levels form one scale.

    Answers such as "Don't know" get no score.
    """
    if not _MIN_LEVELS <= len(levels) <= _MAX_LEVELS:
        return None
    texts = {level: str(level).lower().replace("_", " ").rstrip(".") for level in levels}
    texts = {level: text for level, text in texts.items() if not _NON_ANSWER.fullmatch(text)}
    if len(texts) < _MIN_LEVELS:
        return None
    answers = list(texts.values())
    scores: list[float] | None = None
    if all(numbered := [_NUMBERED.fullmatch(answer) for answer in answers]):
        matches = list(filter(None, numbered))
        answers = [match[2] or "" for match in matches]
        # "1 - Poor", 2, 3, 4, "5 - Excellent", but not "1 - Married", "2 - Single".
        if any(map(str.isdigit, texts.values())) and not all(map(str.isdigit, texts.values())):
            scores = [int(match[1]) for match in matches]
    scores = scores or _score_listed(answers) or _score_modified(answers)
    if scores is None or len(set(scores)) < len(scores):
        return None
    return dict(zip(texts, scores, strict=True))


def _score_listed(answers: list[str]) -> list[float] | None:
    for scale in SCALES:
        if all(answer in scale for answer in answers):
            return [scale[answer] for answer in answers]
    return None


def _score_modified(answers: list[str]) -> list[float] | None:
    intensities, words = [], []
    for answer in answers:
        if _NEUTRAL.fullmatch(answer):
            intensities.append(0)
            words.append("")
        elif match := _ANSWER.fullmatch(answer):
            modifier = "not at all" if match[3] == "at all" else match[1] or match[3] or ""
            intensities.append(INTENSITIES[modifier])
            words.append(match[2])
        else:
            return None
    distinct = set(words) - {""}
    opposites = {word: ANTONYMS.get(word) or NEGATION.sub("", word) for word in distinct}
    negative = {word for word in distinct if word != opposites[word] in distinct}
    if len(distinct - negative) != 1:
        return None
    pairs = zip(intensities, words, strict=True)
    return [-intensity if word in negative else intensity for intensity, word in pairs]
