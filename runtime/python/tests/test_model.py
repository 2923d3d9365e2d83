"""The installed wheel against the command. QUERNEL, MODEL and PROMPT are those of .ci/hosts."""

import json
import os
import pickle
import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest

import quernel

MODEL, PROMPT = os.environ["MODEL"], os.environ["PROMPT"]
QUESTION = [{"role": "user", "content": PROMPT}]
CHECKPOINT = Path(__file__).parents[3] / "tests/fixtures/models/llama"


def command(name, *arguments):
    line = [os.environ["QUERNEL"], name, MODEL, *arguments]
    return subprocess.run(line, check=True, capture_output=True, stdin=subprocess.DEVNULL).stdout


def said(*arguments):
    """The text of `quernel run`, which escapes control characters and ends the line."""
    text = command("run", PROMPT, *arguments).decode().removesuffix("\n")
    return re.sub(r"\\u\{(\w+)\}", lambda escape: chr(int(escape[1], 16)), text)


def in_new_python(source):
    """The lines that it prints. It has `model` and `QUESTION`."""
    start = f"import quernel\nmodel = quernel.Model({MODEL!r}, threads=2, batch=1)\nQUESTION = {QUESTION}\n"
    # Every job goes to the pool, however small the model is.
    environment = {**os.environ, "QUERNEL_BUDGET": "0"}
    line = [sys.executable, "-c", start + textwrap.dedent(source)]
    return subprocess.check_output(line, text=True, timeout=300, env=environment).splitlines()


@pytest.fixture(scope="module")
def model():
    return quernel.Model(Path(MODEL), context=256)


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"temperature": 0}, "--temp 0"),
        ({"seed": 2**64 - 1, "schema": None}, f"--seed {2**64 - 1}"),
        ({"seed": np.int64(3), "top_k": 5, "temperature": np.float32(1.5)}, "--seed 3 --top-k 5 --temp 1.5"),
    ],
)
def test_answers_and_streams_are_the_commands(model, options, flags):
    expected = said("-n", "20", *flags.split())
    assert model.answer(QUESTION, max_tokens=20, **options) == expected
    assert "".join(model.stream(QUESTION, max_tokens=20, **options)) == expected


def test_plain_text_is_continued_as_by_the_command(model):
    expected = said("--raw", "-n", "9", "--seed", "1")
    assert model.complete(PROMPT, max_tokens=9, seed=1) == expected


def test_arrays_have_the_commands_bits(model):
    ids = model.tokenize(PROMPT)
    assert ids == json.loads(command("tokenize", PROMPT))
    assert model.detokenize(np.array(ids)) == PROMPT
    logits, vectors = model.logits(np.array(ids)), model.embed([PROMPT, "世界"])
    assert (logits.dtype, logits.shape) == (np.float32, (len(ids), model.info.vocabulary))
    assert logits.tobytes() == command("logits", "--ids", json.dumps(ids))
    expected = [json.loads(line) for line in command("embed", PROMPT, "世界").splitlines()]
    np.testing.assert_array_equal(vectors, np.array(expected, np.float32), strict=True)
    assert model.embed([]).shape == (0, model.info.width)


def test_a_schema_is_obeyed(model):
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    schema["additionalProperties"] = False
    for form in schema, json.dumps(schema), MappingProxyType(schema):
        assert json.loads(model.answer(QUESTION, schema=form, seed=1)) in ({"ok": True}, {"ok": False})


def test_events_end_with_the_reason(model):
    assert list(model.events(QUESTION, temperature=0, max_tokens=2))[-1] == ("end", "length")


def test_a_folder_is_converted(tmp_path, monkeypatch):
    monkeypatch.setenv("QUERNEL_CACHE", str(tmp_path))
    assert quernel.Model(f"{CHECKPOINT}:q8_0").info.architecture == "llama"


def test_streams_and_threads_do_not_disturb_each_other(model):
    def answer(seed):
        return model.answer(QUESTION, seed=seed, max_tokens=12)

    expected = [answer(seed) for seed in range(4)]
    assert len(set(expected)) > 1
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, range(4))) == expected
    streams = [model.stream(QUESTION, seed=seed, max_tokens=12) for seed in range(4)]
    starts = [next(stream) for stream in streams]
    model.logits([1, 2])
    assert [start + "".join(stream) for start, stream in zip(starts, streams)] == expected


@pytest.mark.parametrize(
    ("call", "exception", "words"),
    [
        (lambda _: quernel.Model("./absent.gguf"), FileNotFoundError, "absent.gguf"),
        (lambda _: quernel.Model(__file__), quernel.BadModelError, "test_model.py"),
        (lambda _: quernel.Model(MODEL, threads=0), ValueError, "`threads`"),
        (lambda _: quernel.Model(MODEL, template="{{"), ValueError, "the option `template`"),
        (lambda model: model.answer("Hello"), ValueError, "`messages` must be a list"),
        (lambda model: model.answer([{"role": "owl", "content": ""}]), ValueError, r"messages\[0\].role"),
        (lambda model: model.answer([{"role": "user", "content": b"Hi"}]), TypeError, "bytes"),
        (lambda model: model.answer([{"role": "user", "content": "\ud800"}]), ValueError, "surrogates"),
        (lambda model: model.stream(QUESTION, temprature=0), ValueError, "`temprature`"),
        (lambda model: model.stream(QUESTION, temperature=-1), ValueError, "`temperature`"),
        (lambda model: model.answer(QUESTION, top_p=float("nan")), ValueError, "float"),
        (lambda model: model.answer(QUESTION, tools=[{}]), ValueError, "`events`"),
        (lambda model: model.complete("7 " * 999), quernel.ContextFullError, "larger `context`"),
        (lambda model: model.logits([]), ValueError, "no tokens"),
        (lambda model: model.logits([-1]), ValueError, "-1 is out of range"),
        (lambda model: model.logits([0.5]), TypeError, "float"),
        (lambda model: model.detokenize([2**31]), ValueError, "out of range"),
        (lambda model: model.embed("one text"), TypeError, "a list"),
        (lambda model: model.embed(["a", "7 " * 999]), quernel.ContextFullError, "text 2 has"),
        (lambda model: model.rerank("a", ["b"]), quernel.UnsupportedError, "not a cross-encoder"),
    ],
)
def test_a_mistake_is_named(model, call, exception, words):
    with pytest.raises(exception, match=words) as caught:
        call(model)
    # A worker of multiprocessing sends it to its parent so.
    assert type(pickle.loads(pickle.dumps(caught.value))) is type(caught.value)
    assert model.logits([1]).shape == (1, model.info.vocabulary)


@pytest.mark.parametrize("call", ["model.embed(['Hi'] * 10**6)", "model.answer(QUESTION, **ENDLESS)"])
def test_another_thread_runs_meanwhile_and_ctrl_c_stops_the_call(call):
    assert in_new_python(f"""
        import os, signal, sys, threading
        # A shell's background job starts with the signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = quernel.Model({MODEL!r}, context=1 << 17)
        ENDLESS = dict(schema={{"type": "array", "minItems": 10**5}})
        expected = model.answer(QUESTION, seed=1, max_tokens=4)
        # No thread is made to give up the GIL now, so the signal is sent only once the call lets go of it.
        sys.setswitchinterval(1000)
        try:
            threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
            {call}
        except KeyboardInterrupt:
            print(model.answer(QUESTION, seed=1, max_tokens=4) == expected)
    """) == ["True"]


def test_a_forked_child_answers_with_seeds_of_its_own_and_can_free_the_model():
    lines = in_new_python("""
        import gc, os
        expected = model.answer(QUESTION, seed=1, max_tokens=8)
        model.answer(QUESTION, max_tokens=1)
        for _ in range(2):
            if os.fork() == 0:
                print(model.answer(QUESTION, seed=1, max_tokens=8) == expected)
                print(ascii(model.answer(QUESTION, temperature=50, top_k=0, min_p=0, max_tokens=16)))
                del model
                gc.collect()
                raise SystemExit
            assert os.wait()[1] == 0
        print(model.answer(QUESTION, seed=1, max_tokens=8) == expected)
    """)
    assert lines[::2] == ["True"] * 3
    assert lines[1] != lines[3]
