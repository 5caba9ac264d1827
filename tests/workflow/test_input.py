"""Configs and options as users give them."""

import hashlib
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import loky
import numpy as np
import pytest
from cases import made_up_corpus
from runner import CHECKOUT, SCAN
from test_settings import NESTED

TYPED = """\
experiments:
  été-1.b:
    kind: ode
    K: 2
    eta: .5
    alpha: [1e1]
    sweep:
      gamma: [1e-3, 0]
"""
DRIVER = """
import sys
from pathlib import Path
from snakemake.api import ConfigSettings, DAGSettings, ResourceSettings, SnakemakeApi

for forceall in (False, True, False):
    with SnakemakeApi() as api:
        config = ConfigSettings(configfiles=[Path(sys.argv[2])])
        workflow = api.workflow(ResourceSettings(cores=1), config, snakefile=Path(sys.argv[3]))
        workflow.dag(DAGSettings(targets={"results/data/scan.nc"}, forceall=forceall)).execute_workflow()
"""
NETTALK = {"kind": "nettalk", "target": "nettalk", "words": 50, "test_words": 20, "epochs": 2}


@pytest.mark.slow
def test_a_file_from_windows_with_an_override(workflow):
    workflow.config.write_bytes(TYPED.replace("\n", "\r\n").encode("utf-8-sig"))
    workflow.run("--config", "experiments={été-1.b: {sigma2: 1e-2, sweep: {K: [2, 3]}}}")
    result = workflow.data("été-1.b")
    assert (result.gamma.values.tolist(), result.K.values.tolist()) == ([0, 0.001], [2, 3])
    assert (result.attrs["eta"], result.attrs["sigma2"]) == (0.5, 0.01)
    assert [path.name for path in (workflow.results / "data").iterdir()] == ["été-1.b.nc"]  # and none of config.yaml's


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("eta:", "etta:", "Error: experiment 'été-1.b': etta: unknown key for kind ode; did you mean 'eta'?"),
        ("K: 2", "K: 2\n    K: 3", "Error: experiment 'été-1.b': K: is given twice, on lines 4 and 5"),
        ("1e-3, 0", "0,005, 0,01", "Error: experiment 'été-1.b': sweep: gamma: the value 0 is repeated"),
        ("    eta", "\teta", "tab"),
        ("K: 2", f"K: 2\n    Q0: {NESTED}", "Error: experiment 'été-1.b': Q0: with its aliases written out"),
    ],
    ids=["misspelt", "twice", "comma", "tab", "aliases"],
)
def test_bad_input_gets_one_line_before_any_job_starts(workflow, old, new, message):
    workflow.config.write_text(TYPED.replace(old, new))
    assert message in workflow.fail()
    assert not workflow.results.exists()


@pytest.fixture
def server(tmp_path, workflow):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/nettalk.data").write_text(made_up_corpus())
    (tmp_path / "site/login.html").write_text("<html>Please log in</html>")
    workflow.environment["no_proxy"] = "127.0.0.1"
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
def test_the_corpus_is_downloaded_checked_and_kept(workflow, server):
    workflow.configure(scan=SCAN, words=NETTALK)
    for page in ("missing", "login.html"):
        log = workflow.fail("nettalk", "--config", f"nettalk_url={server}/{page}")
        assert f"Get it from {server}/{page}\nand put it at {workflow.folder / 'resources/nettalk.data'}" in log
        assert not list(workflow.folder.glob("resources/*"))
    assert workflow.run("nettalk", "--config", f"nettalk_url={server}/nettalk.data")["download_corpus"] == 1
    assert workflow.data("words").attrs["corpus_sha256"] == hashlib.sha256(made_up_corpus().encode()).hexdigest()
    assert workflow.run("nettalk", "--config", f"nettalk_url={server}/missing") == {}
    assert "download_corpus" not in workflow.run("nettalk", "--forceall", "--config", f"nettalk_url={server}/missing")


@pytest.mark.slow
def test_a_local_corpus_is_used_and_followed_by_its_contents(workflow):
    corpus = workflow.folder / "my {own} corpus.data"
    workflow.configure(words=NETTALK)
    arguments = "nettalk", "--config", f"nettalk_corpus={corpus}"
    assert f"there is no file {corpus}" in workflow.fail(*arguments)
    corpus.write_text("word,phonemes\n")
    assert "is not the NETtalk corpus" in workflow.fail(*arguments)
    for count in (300, 400, 300):
        shutil.rmtree(workflow.folder / ".snakemake")
        corpus.write_text(made_up_corpus(count))
        os.utime(corpus, (0, 0))
        assert workflow.run(*arguments)["gather"] == 1
        assert workflow.data("words").corpus_words == count


@pytest.mark.slow
def test_an_edit_to_a_users_activation_or_data_recomputes_what_reads_it(workflow):
    short = {"kind": "ode", "K": 1, "eta": 0.5, "alpha": [1]}
    own, data = workflow.folder / "my unit.py", workflow.folder / "my data.npy"
    workflow.configure(
        own=short | {"activation": {"file": own.name, "function": "g"}}, data=short | {"spectrum": data.name}
    )
    targets, errors = ("results/data/own.nc", "results/data/data.nc"), set()
    for scale in (1, 2):
        own.write_text(f"import math\ndef g(x):\n    return math.tanh({scale} * x)\n")
        np.save(data, scale * np.random.default_rng(0).normal(size=(50, 5)))
        assert workflow.run(*targets) == {"generate_sweep": 2, "run_ode": 2, "gather": 2}
        errors |= {workflow.data(name).eps_g.item() for name in ("own", "data")}
    assert len(errors) == 4
    assert workflow.run(*targets) == {}


@pytest.mark.slow
def test_options_come_from_snakemakes_api_and_not_from_the_command_line(workflow):
    workflow.configure(scan=SCAN)
    driver = workflow.folder / "driver.py"
    driver.write_text(DRIVER)
    command = [sys.executable, driver, "-c", workflow.config, CHECKOUT / "Snakefile"]
    subprocess.run(command, check=True, cwd=workflow.folder, env=workflow.environment, capture_output=True)
    assert len(workflow.stored_keys("scan")) == 4


@pytest.mark.slow
def test_a_profile_can_force_and_jobs_sets_the_cores(workflow):
    workflow.configure(scan=SCAN)
    workflow.run()
    assert f"Provided cores: {loky.cpu_count()}" in workflow.full_log
    (workflow.folder / "config.yaml").write_text("forceall: true")
    assert workflow.run("--profile", workflow.folder, "-j", "1")["run_ode"] == 1
    assert "Provided cores: 1 " in workflow.full_log
