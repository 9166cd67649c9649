"""The scale and currency that a table's caption states for all its figures."""

import re
from collections.abc import Iterable

from toolrail.documents.tables.values import CURRENCY

_SIZE = 160
_SCALE = r"(?:thousand|million|billion|lakh|crore)s?\b"
_SHORT_SCALE = rf"(?:{CURRENCY}) ?(?:{_SCALE}|['’]?000s?\b|[mk]\b|[mb]n\b)"
_MONEY = rf"(?:(?:{CURRENCY})(?![\w.])|(?:U\.?S\.? )?dollars|euros|pounds)"
_OF_THINGS = rf" of (?!{_MONEY}|shares|(?:\w+ )?(?:dollars|yen|yuan|renminbi|francs))"  # of users
_IN_SCALE = rf"\bin (?:{CURRENCY})? ?{_SCALE}(?!{_OF_THINGS})"
_BARE_SCALE = rf"\b(?:thousands|millions|billions)\b(?!{_OF_THINGS})"
_SAYS_SCALE = rf"(?:{_IN_SCALE}|{_BARE_SCALE}|\b000['’]?s)"
_STATEMENTS = [
    # (Dollars in millions, except per share data), (RMB'000), (in EUR)
    rf"(?<=\()[^()]{{0,80}}?(?:{_SAYS_SCALE}|{_SHORT_SCALE}|\bin {_MONEY})[^()]{{0,160}}(?=\))",
    # The same without brackets
    rf"(?:(?:{_MONEY}|amounts|figures) )?{_IN_SCALE}"
    rf"(?: of {_MONEY})?(?:,? except [^.()>|]{{1,80}})?",
    rf"\b(?:thousands|millions|billions) of {_MONEY}|(?<!\w){_SHORT_SCALE}",
    rf"^{_BARE_SCALE}(?:,? except .{{1,80}})?$",
    # 单位：万元 币种：人民币, （人民币千元）
    r"(?:金额|货币)?单位[:：为] ?(?:人民币 ?)?[^\s,，;；()（）]{0,5}[元币万亿](?:人民币)?"
    r"(?:[ ,，;；]*币种[:：] ?\w{2,4})?",
    r"币种[:：] ?\w{2,4}|人民币[千百万亿]*元|(?<=[(（])[千百万亿]+[美港欧日]?元(?=[)）])",
]
_PATTERNS = [re.compile(statement, re.IGNORECASE) for statement in _STATEMENTS]


def stated_scale(texts: Iterable[str]) -> str:
    """The words that state it, from the first of these texts that has them. Empty if none has.

    They are kept as written, since an exception such as "except per share data" belongs to them.
    """
    for text in texts:
        line = " ".join(text[:2000].split())
        for pattern in _PATTERNS:
            found = pattern.search(line)
            if found:
                return found[0].strip()[:_SIZE]
    return ""
