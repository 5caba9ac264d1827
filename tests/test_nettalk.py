import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from cases import made_up_corpus
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import weightdecay as wd
from weightdecay.nettalk import corpus, phonemes, pools, training
from weightdecay.nettalk.backprop import learn_words, respond
from weightdecay.settings.nettalk import Nettalk

TEXT = made_up_corpus()
WORDS = corpus.parse(TEXT.encode(), "text").words
NOTICE = "   A list of invented words\n\n\t\tMade for this test\n\nIt has a notice, of several lines.\n------\n\n"


@given(
    st.booleans(),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from(["", "\n\n"]),
)
def test_reads_the_file_however_it_was_saved(with_notice, newline, encoding, ending):
    data = (NOTICE * with_notice + TEXT.rstrip() + ending).replace("\n", newline).encode(encoding)
    assert corpus.parse(data, "file") == (WORDS, 0, 0, hashlib.sha256(data).hexdigest())
    assert len(WORDS) == 400


def test_counts_what_it_skips_and_keeps_the_first_pronunciation():
    first = WORDS[0]
    extra = (
        f"nostress\tnostres-\t0\t\nshort\tSo\t>1\t0\n{first.letters}\t{'a' * len(first.letters)}\t{first.stresses}\t1\n"
    )
    assert corpus.parse((TEXT + extra).encode(), "file")[:3] == (WORDS, 2, 1)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"<html>Not Found</html>",
        bytes(range(256)) * 50,
        TEXT.replace("\t", ",").encode(),
        (TEXT + "a,b\n" * 100).encode(),
    ],
    ids=range(5),
)
def test_refuses_another_format(data):
    with pytest.raises(wd.SettingsError, match=r"some\.file is not the NETtalk corpus"):
        corpus.parse(data, "some.file")


def test_every_phoneme_is_its_own_nearest():
    assert training.OUTPUTS == 26
    assert phonemes.nearest_phonemes(0.3 * phonemes.PHONEME_CODES).tolist() == list(range(len(phonemes.PHONEMES)))


def dense(word):
    """Inputs, with a 1 for the threshold, and targets."""
    inputs, padded = np.zeros((len(word.letters), 183)), f"   {word.letters}   "
    for n, place in np.ndindex(len(word.letters), 7):
        if padded[n + place] != " ":
            inputs[n, 26 * place + ord(padded[n + place]) - ord("a")] = 1
    inputs[:, -1] = 1
    units = [(word.phonemes, on) for on in phonemes.ARTICULATION.values()] + [
        (word.stresses, on) for on in phonemes.STRESS.values()
    ]
    return inputs, np.array([[symbol in on for symbol in symbols] for symbols, on in units], float).T


@pytest.mark.parametrize("hidden", [40, 5])
def test_the_sparse_kernel_makes_the_updates_of_dense_backpropagation(hidden):
    net, words = training.new_network(hidden, np.random.default_rng(0)), training.encode(WORDS[:30])
    W1, W2, step1, step2 = net.W1[:, :hidden].copy(), net.W2[:, :26].copy(), 0, 0
    order, decays = np.random.default_rng(1).integers(30, size=100), np.linspace(0, 1e-3, 30)

    def forward(inputs):
        activity = np.c_[expit(inputs @ W1), np.ones(len(inputs))]
        return activity, expit(activity @ W2)

    for n in order:
        inputs, targets = dense(WORDS[n])
        activity, outputs = forward(inputs)
        blame = ((targets - outputs) @ W2.T * activity * (1 - activity))[:, :-1]
        step1 = 0.8 * step1 + 0.05 * inputs.T @ blame - decays[n] * W1
        step2 = 0.8 * step2 + 0.05 * activity.T @ (targets - outputs) - decays[n] * W2
        W1, W2 = W1 + step1, W2 + step2
    learn_words(net, words, order, decays, 0.05, 0.8)
    np.testing.assert_allclose(net.W1[:, :hidden], W1, atol=1e-11)
    np.testing.assert_allclose(net.W2[:, :26], W2, atol=1e-11)
    squared = sum(((targets - forward(inputs)[1]) ** 2).sum() for inputs, targets in map(dense, WORDS[:30]))
    assert respond(net, words, np.empty((len(words.target), 32))) == pytest.approx(squared)


def test_test_words_are_never_trained_on_or_used_for_tuning():
    def chosen(pool, seed):
        train, test = pools.choose_words(
            Nettalk(words=60, test_words=50, pool=pool), WORDS, np.random.default_rng(seed)
        )
        assert (len(set(train)), len(set(test)), set(train) & set(test)) == (60, 50, set())
        return set(train), set(test)

    tested = set().union(*(chosen("main", seed)[1] for seed in range(10)))
    assert not any(tested & words for seed in range(10) for words in chosen("tuning", seed))


def test_learns_a_made_up_language(tmp_path):
    (tmp_path / "words").write_text(TEXT)
    experiment = {
        "kind": "nettalk",
        "corpus": str(tmp_path / "words"),
        "words": 200,
        "test_words": 100,
        "epochs": 40,
        "rate": 0.02,
    }
    result = wd.run(experiment | {"sweep": {"decay": [0, 0.01]}}, progress=False)
    assert result.error_rate[0, 0] > 0.7
    assert result.final_error_rate[0] < 0.02
    assert result.final_squared_error[1] > 3 * result.final_squared_error[0]  # far too much decay
    assert (result.lowest_squared_error == result.squared_error.min("epoch")).all()
    assert result.attrs["corpus_sha256"] == hashlib.sha256(TEXT.encode()).hexdigest()
    with pytest.raises(wd.SettingsError, match="words: the corpus has 300 to give"):
        wd.run(experiment | {"words": 301}, progress=False)


@pytest.mark.parametrize("rows", [20_008, 20_007.9, 20_000, 300])
def test_a_download_without_a_length_is_kept_only_if_it_has_every_row(tmp_path, monkeypatch, rows):
    row = b"cat\tk@t\t>1<\t0\n"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + (row * 20_008)[: int(rows * len(row))])

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request).start()
        try:
            corpus.download(f"http://127.0.0.1:{server.server_port}", tmp_path / "corpus")
        except wd.SettingsError as error:
            assert "cut short" in str(error)  # noqa: PT017
    assert (tmp_path / "corpus").exists() == (rows == 20_008)
