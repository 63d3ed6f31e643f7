from tests.support.devices import SIMULATOR, devices


def pytest_generate_tests(metafunc):
    """OpenCV stands in for `ref`, and a `real_device` is one whose threads run at once."""
    for name, left_out in ("image_device", {"ref"}), ("real_device", {"ref", SIMULATOR}):
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, [device for device in devices() if device not in left_out])
