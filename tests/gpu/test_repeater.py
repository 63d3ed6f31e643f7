from tests.support.launch import example_module
from tests.support.repeater import run_in_repeater


def test_the_repeater_goes_on_after_each_exit_status():
    command = ["run", str(example_module("sum", "cpu")), "--device", "cpu"]
    assert run_in_repeater([*command, "--no-such-option"]).returncode == 2
    wrong = run_in_repeater([*command, "x=[1, 2]", "--expect=result=4"])
    assert wrong.returncode == 1 and "result is 3" in wrong.stderr
    right = run_in_repeater([*command, "x=[1, 2]", "--expect=result=3"])
    assert (right.returncode, right.stderr) == (0, "")
    assert right.stdout.startswith("result: f32 = 3")
