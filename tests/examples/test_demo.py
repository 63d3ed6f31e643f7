from tests.support.build import ROOT, run


def test_the_demo_reads_993_digits():
    result = run(ROOT / "examples" / "demo.sh")
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines()[-1].startswith("993 of 1000 digits match their labels")
