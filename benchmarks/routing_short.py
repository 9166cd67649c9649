"""Short Chinese requests, by cross-validation, beside a plain character n-gram classifier.

    uv pip install --target RIVALS scikit-learn
    python benchmarks/routing_short.py DATA [--packages RIVALS]

routing_spoken.txt has 15 model-written, model-labelled requests for each of 30 domains. From
DATA/routing/crosswoz come the clauses of real turns that need one domain, 60 for each. Each set is
cut in two: settings are chosen on the first half, and the second checks them.
"""

import argparse
import random
import re
import statistics
import sys
from importlib.util import find_spec
from pathlib import Path

from langchain_core.tools import StructuredTool

from toolrail.graphs import Router
from toolrail.graphs.router.datasets import read_queries
from toolrail.tools import Domain

FOLDS, SHUFFLES = 5, 4
SHORT = range(5, 13)  # characters


def spoken():
    text = Path(__file__).with_name("routing_spoken.txt").read_text(encoding="utf-8")
    return {name: rest.split() for name, rest in (line.split(":") for line in text.splitlines())}


def crosswoz(data):
    clauses = {}
    for row in read_queries(data / "routing/crosswoz/dev.jsonl"):
        longest = max(re.split("[，。？！,?!]", row.query), key=len)
        if len(row.domains) == 1 and len(longest) in SHORT:
            clauses.setdefault(row.domains[0], {})[longest] = None
    return {name: list(found)[:60] for name, found in clauses.items() if len(found) >= FOLDS}


def ours(examples):
    def stand_in(number):
        return StructuredTool(name=f"_{number}", args_schema={"type": "object", "properties": {}})

    router = Router([Domain(d, "", [stand_in(n)], examples[d]) for n, d in enumerate(examples)])

    def choose(text):
        route = router.route(text)
        return max(route.scores, key=route.scores.get), route.domains

    return choose


def classifier(examples):
    """A linear SVM on TF-IDF of one to three characters. It opens its best two domains."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    pairs = [(text, name) for name, texts in examples.items() for text in [name, *texts]]
    model = make_pipeline(TfidfVectorizer(analyzer="char", ngram_range=(1, 3)), LinearSVC())
    model.fit(*zip(*pairs, strict=True))

    def choose(text):
        best = model.classes_[model.decision_function([text])[0].argsort()[::-1][:2]]
        return best[0], list(best)

    return choose


def cross_validate(learn, requests):
    """Top-1 of all, of the first half and of the second; coverage; domains opened."""
    right, covered, opened = ([], []), [], []
    for seed in range(SHUFFLES):
        rng = random.Random(seed)
        mixed = {name: rng.sample(texts, len(texts)) for name, texts in requests.items()}
        for fold in range(FOLDS):
            held = {name: texts[fold::FOLDS] for name, texts in mixed.items()}
            choose = learn({d: [t for t in mixed[d] if t not in held[d]] for d in mixed})
            for name, texts in held.items():
                for text in texts:
                    best, names = choose(text)
                    right[requests[name].index(text) % 2].append(best == name)
                    covered.append(name in names)
                    opened.append(len(names))
    return list(map(statistics.fmean, (right[0] + right[1], *right, covered, opened)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--packages", help="a folder that holds scikit-learn")
    args = parser.parse_args()
    if args.packages:
        sys.path.append(args.packages)
    learners = {"toolrail": ours} | ({"n-gram SVM": classifier} if find_spec("sklearn") else {})
    for title, requests in {"spoken": spoken(), "CrossWOZ": crosswoz(args.data)}.items():
        size = f"{title} ({sum(map(len, requests.values()))} in {len(requests)})"
        print(f"{size:22} top-1  first half  second half  coverage  opened")
        for name, learn in learners.items():
            figures = cross_validate(learn, requests)
            print("  {:20}{:6.1%}{:12.1%}{:13.1%}{:10.1%}{:8.2f}".format(name, *figures))


if __name__ == "__main__":
    main()
