"""Compare `quernel embed` and `quernel rerank` with transformers, on real weights. It downloads three models.

Prints the lowest cosine to transformers' mean hidden states, or the largest difference from its scores, and fails
if one is out of bounds. Files in FOLDER named like `e5-small-v2-F16.gguf` are measured too, without bounds.

usage: compare_embeddings.py QUERNEL [FOLDER]     (needs torch, transformers and the hub)
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
import transformers

EMBEDDERS = ["sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"]
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
LEAST_COSINE = {"F16": 0.9999, "Q8_0": 0.999}
MOST_DIFFERENCE = {"F16": 0.05, "Q8_0": 0.25}
QUERY = "How many people live in Berlin?"
TEXTS = [
    "A cat sleeps on the mat.",
    "Crème brûlée à São Paulo, naïve Zürich façade",
    "東京は日本の首都です。北京欢迎你 한국어",
    "I love it 😀🎉 ❤️ really!",
    "",
    QUERY,
    "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
    # Over 512 tokens.
    " ".join((Path(__file__).parents[2] / "LICENSE-APACHE").read_text(encoding="utf-8").split())[:4000],
]


def expected(name: str) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    options = {"return_tensors": "pt", "truncation": True, "max_length": 512}
    if name == RERANKER:
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name).eval()
        return torch.cat([model(**tokenizer([QUERY], [text], **options)).logits[0] for text in TEXTS])
    model = transformers.AutoModel.from_pretrained(name).eval()
    return torch.stack([model(**tokenizer(text, **options)).last_hidden_state[0].mean(0) for text in TEXTS])


def results(*command: str) -> Any:
    output = subprocess.run([*command, "--truncate", *TEXTS], check=True, stdout=subprocess.PIPE).stdout
    return torch.tensor([json.loads(line) for line in output.splitlines()], dtype=torch.float64)


def is_near(quernel: str, model: str, name: str, kind: str, theirs: Any) -> bool:
    if name == RERANKER:
        difference = float((results(quernel, "rerank", model, QUERY) - theirs).abs().max())
        print(f"{model}: scores within {difference:.4f}", flush=True)
        return difference <= MOST_DIFFERENCE[kind]
    cosine = float(torch.cosine_similarity(results(quernel, "embed", model), theirs.double()).min())
    print(f"{model}: cosine at least {cosine:.7f}", flush=True)
    return cosine >= LEAST_COSINE[kind]


def main(quernel: str, folders: list[str]) -> None:
    faults = []
    for name in [*EMBEDDERS, RERANKER]:
        theirs = expected(name)
        for kind in LEAST_COSINE:
            if not is_near(quernel, f"{name}:{kind}", name, kind, theirs):
                faults.append(f"{name}:{kind}")
            for folder in folders:
                for path in Path(folder).glob(f"{Path(name).name}-{kind}.gguf"):
                    is_near(quernel, str(path), name, kind, theirs)
    if faults:
        sys.exit(f"too far from transformers: {', '.join(faults)}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    torch.set_grad_enabled(False)
    main(sys.argv[1], sys.argv[2:])
