"""How often a word is used in its language."""

from functools import cache


@cache
def frequencies(language: str) -> dict[str, float]:
    """Each word of "en" or "zh" with its share of all that is written. Rare words are absent."""
    import wordfreq

    return wordfreq.get_frequency_dict(language, wordlist="small")
